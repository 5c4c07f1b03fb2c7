// Wakes in step with the tick, while handlers that block every signal make system calls: those of a timer, of a fault,
// and one that is set by a raw call. At last it handles SIGSYS itself, and must never get one.
#include "in_step.h"
#include <setjmp.h>

static sigjmp_buf back;
static volatile int *volatile nowhere;
static volatile int calls, is_done;

static void make_call(int) { calls += raw_call(SYS_getpgid, 0, 0, 0, 0) > 0; }
static void jump_back(int signal) { make_call(signal), siglongjmp(back, 1); }
static void fail(int) { CHECK(!"SIGSYS"); }

static void handle_blocking_all(int signal, void (*handler)(int)) {
    struct sigaction action = {.sa_handler = handler}, old;
    sigfillset(&action.sa_mask);
    CHECK(sigaction(signal, &action, &old) == 0 && old.sa_handler == SIG_DFL);
}

static void run_frames(int count, int faults) {
    for (int frame = 0; frame < count; frame++) {
        while (await_frame(FAST_FRAME_NS, 1000000) == EINTR) {}
        burn(300000);
        if (faults && frame % 4 == 0 && !sigsetjmp(back, 0)) *nowhere = 0;
        CHECK(sigprocmask(SIG_SETMASK, &(sigset_t){0}, NULL) == 0);
    }
}

static void *run_until_done(void *unused) {
    while (!is_done) run_frames(1, 0);
    return unused;
}

int main(void) {
    handle_blocking_all(SIGALRM, make_call);
    handle_blocking_all(SIGSEGV, jump_back);
    // It comes in the middle of each frame's work.
    timer_t timer;
    struct itimerspec times = {{0, FAST_FRAME_NS}, next_frame(FAST_FRAME_NS, 1300000)};
    CHECK(timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = SIGALRM}, &timer) == 0);
    CHECK(timer_settime(timer, TIMER_ABSTIME, &times, NULL) == 0);
    run_frames(40, 0);

    uint64_t action[4];
    CHECK(raw_call(SYS_rt_sigaction, SIGALRM, 0, (long)action, 8) == 0);
    action[0] = (uint64_t)make_call, action[3] = ~0ull;
    CHECK(raw_call(SYS_rt_sigaction, SIGALRM, (long)action, 0, 8) == 0);
    run_frames(40, 0);
    CHECK(timer_delete(timer) == 0 && signal(SIGALRM, SIG_IGN) != SIG_ERR);
    run_frames(40, 1);

    pthread_t other = start_thread(run_until_done, NULL);
    run_frames(20, 0);
    // glibc's own signal is then stacked on one whose handler blocks all others.
    handle_blocking_all(SIGUSR1, make_call);
    for (int round = 0; round < 20; round++) {
        await_frame(FAST_FRAME_NS, 1200000);
        CHECK(pthread_kill(other, SIGUSR1) == 0 && setuid(getuid()) == 0);
    }
    await_frame(FAST_FRAME_NS, 1200000);
    handle_blocking_all(SIGSYS, fail);
    run_frames(20, 0);
    is_done = 1;
    join_thread(other);
    CHECK(calls > 20);
    return ok();
}
