// A pause holds for every thread, does not nest, and ends with its profile.
#include "api.h"

WORK(before_pause, 0.15)
WORK(in_pause, 0.1)
WORK(after_pause, 0.15)

static void *other_thread(void *arg) {
    in_pause();
    return arg;
}

int main(void) {
    SUCCEEDS(profiler_start("cpu.prof,freq=1000"));
    SUCCEEDS(profiler_resume());
    before_pause();
    SUCCEEDS(profiler_pause());
    SUCCEEDS(profiler_pause());
    CHECK(stats_now().paused && stats_now().running);
    in_pause();
    join_thread(start_thread(other_thread, NULL));
    SUCCEEDS(profiler_resume());
    CHECK(!stats_now().paused);
    after_pause();
    SUCCEEDS(profiler_pause());
    SUCCEEDS(profiler_stop());

    SUCCEEDS(profiler_start("next.prof"));
    CHECK(!stats_now().paused);
}
