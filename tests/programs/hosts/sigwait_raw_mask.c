// Blocks every signal by the raw system call, as a switch of context does, and waits for them. It gets only its own.
#include "signals.h"
#include <sys/syscall.h>

static void block_and_work(void) {
    sigset_t all = every_signal();
    CHECK(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof(uint64_t)) == 0);
    burn_cpu(0.02);
}

int main(void) {
    burn_cpu(0.05);
    sigset_t all = every_signal();
    siginfo_t info;
    int number;
    block_and_work();
    CHECK(sigtimedwait(&all, &info, &(struct timespec){0, 1000000}) == -1 && errno == EAGAIN);
    block_and_work();
    CHECK(kill(getpid(), SIGPROF) == 0 && sigwaitinfo(&all, &info) == SIGPROF && info.si_code == SI_USER);
    block_and_work();
    CHECK(kill(getpid(), SIGRTMAX) == 0 && sigwait(&all, &number) == 0 && number == SIGRTMAX);
    return ok();
}
