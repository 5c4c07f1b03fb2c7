// Wrong calls before, during and after a profile. The test has made kept.prof.
#include "api.h"

WORK(before_misuse, 0.15)
WORK(after_misuse, 0.15)

static void nothing_runs(void) {
    FAILS(profiler_stop(), ESRCH, "no profile is running");
    FAILS(profiler_flush(), ESRCH, "no profile is running");
    FAILS(profiler_pause(), ESRCH, "no profile is running");
    FAILS(profiler_resume(), ESRCH, "no profile is running");
}

int main(void) {
    nothing_runs();
    SUCCEEDS(profiler_start("cpu.prof,freq=1000"));
    before_misuse();
    SUCCEEDS(profiler_flush());
    FAILS(profiler_start("cpu.prof"), EALREADY, "already running");
    FAILS(profiler_start("kept.prof,freq=10,depth=1"), EALREADY, "already running");
    FAILS(profiler_start(NULL), EALREADY, "already running");
    FAILS(profiler_start("kept.prof,colour=red"), EINVAL, "'colour'");
    FAILS(profiler_get_stats(NULL), EINVAL, "NULL");
    FAILS(profiler_get_stats(&(struct profiler_stats){0}), EINVAL, "size");
    after_misuse();
    SUCCEEDS(profiler_stop());
    nothing_runs();
}
