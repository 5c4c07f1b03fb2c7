// Switches between two green threads from a timer's handler. It has SA_ONSTACK but there is no
// alternate stack, so each suspended thread keeps its signal frame on its own stack.
#include "signals.h"
#include <sys/time.h>
#include <ucontext.h>

STAGE(sampled_while_preempted)

static ucontext_t contexts[2];
static volatile int running, switches, second_is_done;

static void preempt(int) {
    int self = running;
    running = !self;
    switches++;
    CHECK(swapcontext(&contexts[self], &contexts[!self]) == 0);
    CHECK(running == self);
}

static void work(int self) {
    uint64_t rounds = 50000 + self, expected = burn(rounds);
    sampled_while_preempted();
    while (switches < 100)
        CHECK(burn(rounds) == expected && running == self);
}

static void second(void) {
    change_mask(SIG_UNBLOCK, only(SIGALRM));
    work(1);
    for (second_is_done = 1;;)
        burn(1000);
}

int main(void) {
    static char stack[1 << 16];
    CHECK(getcontext(&contexts[1]) == 0);
    contexts[1].uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    // swapcontext sets the mask before it has switched stacks.
    sigaddset(&contexts[1].uc_sigmask, SIGALRM);
    makecontext(&contexts[1], second, 0);

    handle(SIGALRM, preempt, SA_ONSTACK | SA_RESTART);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL) == 0);
    work(0);
    while (!second_is_done)
        burn(1000);
    change_mask(SIG_BLOCK, only(SIGALRM));
    return ok();
}
