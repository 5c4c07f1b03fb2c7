// Under a filter that kills for process_vm_readv, and with a second thread, a coroutine's callers are still found.
#include "seccomp.h"
#include "stage.h"
#include <ucontext.h>

STAGE(sampled_in_coroutine)

static void *idle(void *unused) { return pause(), unused; }

int main(void) {
    filter_system_call(SYS_process_vm_readv, SECCOMP_RET_KILL_PROCESS);
    start_thread(idle, NULL);
    ucontext_t scheduler, coroutine;
    CHECK(getcontext(&coroutine) == 0);
    coroutine.uc_stack = (stack_t){.ss_sp = malloc(1 << 15), .ss_size = 1 << 15};
    coroutine.uc_link = &scheduler;
    makecontext(&coroutine, sampled_in_coroutine, 0);
    CHECK(swapcontext(&scheduler, &coroutine) == 0);
    return ok();
}
