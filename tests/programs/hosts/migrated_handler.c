// A fibre is preempted by a signal in one thread, and returns from the handler in another.
#include "signals.h"
#include <sys/syscall.h>
#include <ucontext.h>

STAGE(sampled_in_first)
STAGE(sampled_in_second)

static ucontext_t first, second, fibre;

static void preempt(int) { swapcontext(&fibre, &first); }

static void run_fibre(void) { raise(SIGUSR1), setcontext(&second); }

static void *kernels_stack(void) {
    stack_t stack;
    CHECK(syscall(SYS_sigaltstack, NULL, &stack) == 0);
    return stack.ss_sp;
}

static void *resume(void *unused) {
    void *before = kernels_stack();
    CHECK(swapcontext(&second, &fibre) == 0 && kernels_stack() == before);
    return sampled_in_second(), unused;
}

int main(void) {
    static char memory[1 << 18];
    CHECK(signal(SIGUSR1, preempt) == SIG_DFL && getcontext(&fibre) == 0);
    fibre.uc_stack = (stack_t){.ss_sp = memory, .ss_size = sizeof memory};
    makecontext(&fibre, run_fibre, 0);
    CHECK(swapcontext(&first, &fibre) == 0);
    pthread_t thread = start_thread(resume, NULL);
    sampled_in_first();
    join_thread(thread);
    return ok();
}
