// Under a filter that kills for process_vm_readv, and with a second thread, a coroutine's callers are still found.
#include "on_stack.h"
#include "seccomp.h"
#include "stage.h"

STAGE(sampled_in_coroutine)

static void *idle(void *unused) { return pause(), unused; }

int main(void) {
    filter_system_call(SYS_process_vm_readv, SECCOMP_RET_KILL_PROCESS);
    start_thread(idle, NULL);
    run_on_stack(malloc(1 << 15), 1 << 15, sampled_in_coroutine);
    return ok();
}
