// Works inside handlers on an alternate stack that has no room for a second signal frame.
// flags: -Wl,-z,now
#include "signals.h"
#include "alternate_stack.h"

STAGE(sampled_afterwards)

static stack_t stack;

static void work(int number) {
    CHECK(is_within(stack, &number));
    burn_cpu(0.05);
}

int main(void) {
    stack = set_alternate_stack(one_signal_frame_and(1024));
    handle(SIGUSR1, work, SA_ONSTACK);
    raise(SIGUSR1);
    struct sigaction action = action_of(SIGUSR1);
    CHECK(!sigismember(&action.sa_mask, SIGPROF));
    handle_blocking_all(SIGUSR1, work, SA_ONSTACK);
    raise(SIGUSR1);
    sampled_afterwards();
    return ok();
}
