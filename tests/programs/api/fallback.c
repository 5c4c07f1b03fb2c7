// One thread starts while no descriptor can be had, and so gets no perf event. The others do.
#include "api.h"
#include <sys/resource.h>

WORK(in_main, 0.1)
WORK(with_timer, 0.2)
WORK(with_perf, 0.2)

static void *refused(void *arg) {
    with_timer();
    CHECK(stats_now().perf_threads == 1 && stats_now().timer_threads == 1);
    return arg;
}

static void *granted(void *arg) {
    with_perf();
    CHECK(stats_now().perf_threads == 2 && stats_now().timer_threads == 0);
    return arg;
}

int main(void) {
    struct rlimit usual;
    CHECK(getrlimit(RLIMIT_NOFILE, &usual) == 0);
    SUCCEEDS(profiler_start("cpu.prof,freq=1000"));
    in_main();
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max}) == 0);
    join_thread(start_thread(refused, NULL));
    CHECK(setrlimit(RLIMIT_NOFILE, &usual) == 0);
    join_thread(start_thread(granted, NULL));
    SUCCEEDS(profiler_stop());

    // An engine that was asked for by name does not fall back.
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max}) == 0);
    FAILS(profiler_start("cpu.prof,engine=perf"), EMFILE, "perf event");
}
