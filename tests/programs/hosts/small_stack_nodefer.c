// Works in a handler that blocks nothing, on an alternate stack with room for one signal frame.
// flags: -Wl,-z,now
#include "signals.h"
#include "alternate_stack.h"

STAGE(sampled_afterwards)

static void work(int) { burn_cpu(0.05); }

int main(void) {
    set_alternate_stack(one_signal_frame_and(1024));
    handle(SIGUSR1, work, SA_ONSTACK | SA_NODEFER);
    raise(SIGUSR1);
    sampled_afterwards();
    return ok();
}
