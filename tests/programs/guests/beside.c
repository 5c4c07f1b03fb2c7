// Two threads are in two profiles at once, and one of them blocks every signal. With a second
// argument, the whole process is profiled with those options as well.
#include "guests.h"

WORK(in_first, 0.2)
WORK(in_second, 0.3)
WORK(outside, 0.1)

static void *run_second(void *guest) {
    sigset_t all;
    sigfillset(&all);
    INSIDE(guest) {
        CHECK(pthread_sigmask(SIG_BLOCK, &all, NULL) == 0);
        in_second();
    }
    outside();
    CHECK(sigpending(&all) == 0 && sigisemptyset(&all));
    return NULL;
}

int main(int count, char **arguments) {
    struct profiler_guest *first = create("first.prof,freq=1000", arguments[1]);
    if (count > 2)
        SUCCEEDS(profiler_start(arguments[2]));
    struct profiler_guest *second = create("second.prof,interval=2ms", arguments[1]);
    pthread_t thread = start_thread(run_second, second);
    outside();
    INSIDE(first) in_first();
    join_thread(thread);
    SUCCEEDS(profiler_guest_destroy(second));
    SUCCEEDS(profiler_guest_destroy(first));
    outside();
    if (count > 2)
        SUCCEEDS(profiler_stop());
    return ok();
}
