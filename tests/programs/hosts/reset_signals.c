// Resets and ignores every signal, as daemons do, through each call that can.
// It must read back what it set, survive the default action, and still be sampled.
// flags: -Wno-deprecated-declarations
#include "signals.h"

STAGE(sampled_after_sigaction)
STAGE(sampled_after_signal)
STAGE(sampled_after_sigset)
STAGE(sampled_after_sysv_signal)

static sighandler_t through_sigaction(int number, sighandler_t handler) {
    struct sigaction action = {.sa_handler = handler, .sa_mask = only(SIGHUP)}, old;
    return sigaction(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

static void never_called(int) { CHECK(!"a signal that nobody sent"); }

static int can_be_set(int number) {
    return number != SIGKILL && number != SIGSTOP && (number < 32 || number >= SIGRTMIN);
}

static void set_all(sighandler_t (*set)(int, sighandler_t), sighandler_t from, sighandler_t to) {
    for (int number = 1; number < NSIG; number++)
        if (can_be_set(number))
            CHECK(set(number, to) == from || from == SIG_ERR);
    burn_cpu(0.02);
    // No profiler has a use for SIGUSR1, so it shows what the others should look like.
    struct sigaction model = action_of(SIGUSR1);
    for (int number = 1; number < NSIG; number++) {
        if (!can_be_set(number))
            continue;
        struct sigaction action = action_of(number);
        // `sysv_signal` sets SA_INTERRUPT, which does nothing. Only kernels before 5.11 give it back.
        CHECK(action.sa_handler == to && ((action.sa_flags ^ model.sa_flags) & ~SA_INTERRUPT) == 0);
        CHECK(sigismember(&action.sa_mask, number) == sigismember(&model.sa_mask, SIGUSR1) || number == SIGHUP);
    }
}

static void go_round(sighandler_t (*set)(int, sighandler_t), void (*stage)(void)) {
    set_all(set, SIG_DFL, never_called);
    set_all(set, never_called, SIG_IGN);
    CHECK(raise(SIGPROF) == 0 && raise(SIGSTKFLT) == 0);
    set_all(set, SIG_IGN, SIG_DFL);
    stage();
}

int main(void) {
    CHECK(action_of(SIGPROF).sa_handler == SIG_DFL && action_of(SIGSTKFLT).sa_handler == SIG_DFL);
    set_all(signal, SIG_ERR, SIG_DFL);
    go_round(through_sigaction, sampled_after_sigaction);
    go_round(signal, sampled_after_signal);
    go_round(sigset, sampled_after_sigset);
    go_round(sysv_signal, sampled_after_sysv_signal);
    return ok();
}
