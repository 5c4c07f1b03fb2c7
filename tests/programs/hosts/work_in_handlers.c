// Does its work inside handlers: one that blocks every signal, one on a large alternate stack,
// and its own for SIGPROF. That time must go to the handlers.
#include "signals.h"
#include "alternate_stack.h"

STAGE(sampled_under_full_mask)
STAGE(sampled_on_alternate_stack)
STAGE(sampled_in_sigprof_handler)

static stack_t stack;

static void under_full_mask(int) { sampled_under_full_mask(); }
static void in_sigprof_handler(int) { sampled_in_sigprof_handler(); }

static void on_alternate_stack(int number) {
    CHECK(is_within(stack, &number));
    sampled_on_alternate_stack();
}

int main(void) {
    handle_blocking_all(SIGUSR1, under_full_mask, 0);
    struct sigaction action = action_of(SIGUSR1);
    CHECK(sigismember(&action.sa_mask, SIGPROF) && sigismember(&action.sa_mask, SIGSTKFLT));
    raise(SIGUSR1);

    stack = set_alternate_stack(1 << 18);
    handle_blocking_all(SIGUSR2, on_alternate_stack, SA_ONSTACK);
    raise(SIGUSR2);

    handle_blocking_all(SIGPROF, in_sigprof_handler, 0);
    raise(SIGPROF);
    return ok();
}
