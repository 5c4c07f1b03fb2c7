// Leaves its handlers by jumping, thousands of times, as interpreters do on a timeout or a fault.
// A profiler must not be left half way through a sample, or with its signal blocked.
#include "signals.h"
#include <setjmp.h>
#include <sys/time.h>

STAGE(sampled_after_siglongjmp)
STAGE(sampled_after_jumps_from_sigprof)
STAGE(sampled_after_longjmp)
STAGE(sampled_with_sigprof_left_blocked)

static sigjmp_buf target;

static void jump(int) { siglongjmp(target, 1); }

static void jump_on_alarms(void) {
    static volatile int jumps;
    handle_blocking_all(SIGALRM, jump, 0);
    if (sigsetjmp(target, 1))
        jumps++;
    if (jumps < 1000) {
        CHECK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 50 + jumps % 200}}, NULL) == 0);
        for (;;)
            burn(1000);
    }
}

static void jump_on(int number, int saves_mask) {
    if (!sigsetjmp(target, saves_mask))
        burn(50000), raise(number), abort();
}

int main(void) {
    jump_on_alarms();
    sampled_after_siglongjmp();

    handle(SIGUSR1, jump, SA_NODEFER | SA_ONSTACK);
    for (int i = 0; i < 300; i++)
        jump_on(SIGUSR1, 0);
    CHECK(!is_blocked(SIGPROF));
    sampled_after_longjmp();

    handle(SIGPROF, jump, 0);
    for (int i = 0; i < 300; i++)
        jump_on(SIGPROF, 1);
    CHECK(!is_blocked(SIGPROF) && !is_blocked(SIGSTKFLT));
    sampled_after_jumps_from_sigprof();

    jump_on(SIGPROF, 0);
    CHECK(is_blocked(SIGPROF) && !is_blocked(SIGSTKFLT));
    sampled_with_sigprof_left_blocked();
    return ok();
}
