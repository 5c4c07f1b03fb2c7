// Works in a thread from clone, which has no thread-local storage, while main sleeps.
// flags: -fno-stack-protector -Wl,-z,now
#include "stage.h"
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>

STAGE(sampled_in_clone)

static char stack[1 << 16] __attribute__((aligned(16)));
static volatile pid_t tid;

static int work(void *) { return sampled_in_clone(), 0; }

int main(void) {
    int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM |
                CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID;
    CHECK(clone(work, stack + sizeof stack, flags, NULL, &tid, NULL, &tid) > 0);
    for (pid_t seen; (seen = tid);)
        CHECK(syscall(SYS_futex, &tid, FUTEX_WAIT, seen, NULL) == 0 || errno == EAGAIN);
    return ok();
}
