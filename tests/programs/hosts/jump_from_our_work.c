// A handler jumps out of a failing exec, during which the profile is saved. The thread is still sampled afterwards.
#include "signals.h"
#include <setjmp.h>
#include <sys/time.h>

STAGE(sampled_afterwards)

static sigjmp_buf back;

static void jump_back(int) { siglongjmp(back, 1); }

int main(void) {
    handle(SIGALRM, jump_back, 0);
    for (volatile int round = 0; round < 30; round++) {
        if (sigsetjmp(back, 1)) continue;
        CHECK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 2000}}, NULL) == 0);
        for (;;) execl("/absent", "absent", NULL);
    }
    // The last jump may have left the sources stopped for the exec.
    execl("/absent", "absent", NULL);
    sampled_afterwards();
    return ok();
}
