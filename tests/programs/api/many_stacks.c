// Deep stacks that never repeat, to overflow the table. Prints the samples and the evictions.
#include "api.h"

WORK(at_bottom, 0.0002)

// Each level returns to one of two addresses.
__attribute__((noipa)) void descend(int levels) {
    if (levels == 0) {
        at_bottom();
        __asm__ volatile("# bottom");
    } else if (rand() & 1) {
        descend(levels - 1);
        __asm__ volatile("# left");
    } else {
        descend(levels - 1);
        __asm__ volatile("# right");
    }
}

int main(void) {
    SUCCEEDS(profiler_start("cpu.prof,freq=2000"));
    double end = read_clock(CLOCK_THREAD_CPUTIME_ID) + 0.5;
    while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end)
        descend(600);
    SUCCEEDS(profiler_stop());
    CHECK(stats_now().lost_samples == 0);
    printf("%lu %lu\n", stats_now().samples, stats_now().evictions);
}
