// Profiles with the given options, and prints how many threads had perf and how many a timer.
#include "api.h"

WORK(work, 0.25)

int main(int argc, char **argv) {
    CHECK(argc == 2 && geteuid() != 0);
    SUCCEEDS(profiler_start(argv[1]));
    work();
    printf("%u %u\n", stats_now().perf_threads, stats_now().timer_threads);
    SUCCEEDS(profiler_stop());
}
