// Leaves a handler by longjmp, which keeps the handler's mask, and goes on working.
// With a small alternate stack a profiler may block its signal in the handler, but not for good.
#include "signals.h"
#include "alternate_stack.h"
#include <setjmp.h>

STAGE(sampled_after_jump)

static jmp_buf target;

static void jump(int) { longjmp(target, 1); }

int main(void) {
    set_alternate_stack(one_signal_frame_and(4096));
    handle(SIGUSR1, jump, SA_ONSTACK);
    if (!setjmp(target))
        raise(SIGUSR1);
    change_mask(SIG_UNBLOCK, only(SIGUSR1));
    sampled_after_jump();
    CHECK(!is_blocked(SIGPROF) && !is_pending(SIGPROF));
    return ok();
}
