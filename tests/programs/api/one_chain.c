// All its time is spent at one instruction under one chain of calls.
#include "host.h"
#include <setjmp.h>
#include <sys/time.h>

static sigjmp_buf done;

static void leave(int signal) { siglongjmp(done, signal); }

__attribute__((noipa)) void leaf(void) { for (;;) {} }
__attribute__((noipa)) void inner(void) { leaf(); __asm__ volatile(""); }
__attribute__((noipa)) void outer(void) { inner(); __asm__ volatile(""); }

int main(void) {
    if (sigsetjmp(done, 1) == 0) {
        signal(SIGVTALRM, leave);
        CHECK(setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 300000}, NULL) == 0);
        outer();
    }
}
