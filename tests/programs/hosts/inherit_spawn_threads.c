// Two threads spawn at once while SIGPROF is ignored, and every child must inherit that.
#include "signals.h"
#include <spawn.h>

STAGE(sampled_afterwards)

static void *spawn_many(void *unused) {
    for (int i = 0; i < 200; i++) {
        pid_t child;
        CHECK(posix_spawn(&child, "/proc/self/exe", NULL, NULL, (char *[]){"host", "child", NULL}, (char *[]){NULL}) == 0);
        expect_exit(child, 0);
    }
    return unused;
}

int main(int argc, char **) {
    if (argc > 1)
        return action_of(SIGPROF).sa_handler != SIG_IGN;
    handle(SIGPROF, SIG_IGN, 0);
    run_threads(2, spawn_many);
    sampled_afterwards();
    return ok();
}
