// Checks that a new program inherits the signal state that the host set, with or without the profiler.
#pragma once
#include "signals.h"

// `launch` runs the program with these arguments and this environment, and returns its id.
typedef pid_t launcher(char **arguments, char **environment);

static inline int state(void) {
    return is_blocked(SIGPROF) | is_blocked(SIGSTKFLT) << 1 | (action_of(SIGPROF).sa_handler == SIG_IGN) << 2 |
           (action_of(SIGSTKFLT).sa_handler == SIG_IGN) << 3;
}

static inline int check_inheritance(launcher *launch, int argc, char **argv) {
    if (argc > 1)
        return burn_cpu(0.005), is_pending(SIGPROF) || is_pending(SIGSTKFLT) ? 100 : state();
    for (int wanted = 0; wanted < 16; wanted++) {
        change_mask(wanted & 1 ? SIG_BLOCK : SIG_UNBLOCK, only(SIGPROF));
        change_mask(wanted & 2 ? SIG_BLOCK : SIG_UNBLOCK, only(SIGSTKFLT));
        handle(SIGPROF, wanted & 4 ? SIG_IGN : SIG_DFL, 0);
        handle(SIGSTKFLT, wanted & 8 ? SIG_IGN : SIG_DFL, 0);
        burn_cpu(0.005);
        char *arguments[] = {argv[0], "child", NULL};
        expect_exit(launch(arguments, environ), wanted);
        expect_exit(launch(arguments, (char *[]){NULL}), wanted);
        CHECK(state() == wanted);
    }
    return ok();
}
