// The file may grow no more after a flush. Writing past the limit would raise a fatal SIGXFSZ.
#include "api.h"
#include <sys/resource.h>

#ifndef NAME
#define NAME "cpu.prof"
#endif

WORK(fits, 0.15)
WORK(overflows, 0.15)

__attribute__((noipa)) void descend(int levels) {
    levels > 0 ? descend(levels - 1) : overflows();
    __asm__ volatile("");
}

int main(void) {
    SUCCEEDS(profiler_start(NAME ",freq=1000"));
    fits();
    SUCCEEDS(profiler_flush());
    rlim_t size = stats_now().file_bytes;
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){size, size}) == 0);
    // The file keeps some room for records, but not for ones this long.
    descend(900);
    FAILS(profiler_flush(), EFBIG, NAME "': File too large");
    FAILS(profiler_stop(), EFBIG, NAME "': File too large");
    CHECK(stats_now().lost_samples > 0);
}
