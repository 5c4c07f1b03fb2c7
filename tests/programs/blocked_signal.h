// A host that blocks SIGNAL, sends it to itself and takes it in every way there is.
// It must find each of its own signals once, and never one of the profiler's.
#include "signals.h"
#include <stdatomic.h>
#include <sys/signalfd.h>

STAGE(sampled_while_blocked)
STAGE(sampled_after_waiting)
STAGE(sampled_after_unblocking)
STAGE(sampled_in_bystander)

static atomic_int handled, is_done;

static void count(int) { handled++; }

static void send_and_work(int to_thread) {
    CHECK(!is_pending(SIGNAL));
    CHECK((to_thread ? raise(SIGNAL) : kill(getpid(), SIGNAL)) == 0);
    burn_cpu(0.01);
    // With threads, the one that the kernel chose may not have run yet.
    FOR_SECONDS(5) if (is_pending(SIGNAL)) break;
    CHECK(is_pending(SIGNAL) && is_blocked(SIGNAL));
}

static void take_in_every_way(int to_thread) {
    sigset_t set = only(SIGNAL), others = every_signal();
    sigdelset(&others, SIGNAL);
    int number, before = handled;
    siginfo_t info;

    send_and_work(to_thread);
    CHECK(sigwait(&set, &number) == 0 && number == SIGNAL);

    send_and_work(to_thread);
    CHECK(sigtimedwait(&set, &info, &(struct timespec){5, 0}) == SIGNAL && info.si_pid == getpid());
    burn_cpu(0.01);
    CHECK(sigtimedwait(&set, &info, &(struct timespec){0, 1000000}) == -1 && errno == EAGAIN);

    int fd = signalfd(-1, &set, SFD_NONBLOCK);
    struct signalfd_siginfo record;
    send_and_work(to_thread);
    CHECK(read(fd, &record, sizeof record) == sizeof record && record.ssi_pid == (unsigned)getpid());
    burn_cpu(0.01);
    CHECK(read(fd, &record, sizeof record) == -1 && errno == EAGAIN && close(fd) == 0);
    CHECK(handled == before);

    send_and_work(to_thread);
    CHECK(sigsuspend(&others) == -1 && errno == EINTR && handled == before + 1);

    send_and_work(to_thread);
    change_mask(SIG_UNBLOCK, set);
    CHECK(handled == before + 2 && !is_blocked(SIGNAL));
    change_mask(SIG_BLOCK, set);
}

static void *bystander(void *unused) {
    sampled_in_bystander();
    while (!is_done)
        burn(100000), usleep(1000);
    return unused;
}

static void *take_all(void *unused) {
    take_in_every_way(1);
    take_in_every_way(0);
    send_and_work(0);
    CHECK(sigwaitinfo((sigset_t[]){only(SIGNAL)}, NULL) == SIGNAL);
    sampled_after_waiting();
    change_mask(SIG_UNBLOCK, only(SIGNAL));
    sampled_after_unblocking();
    return unused;
}

int main(void) {
    handle(SIGNAL, count, 0);
    change_mask(SIG_BLOCK, BLOCKED);
    sampled_while_blocked();
    if (THREADED) {
        pthread_t other = start_thread(bystander, NULL);
        join_thread(start_thread(take_all, NULL));
        is_done = 1;
        join_thread(other);
    } else {
        take_all(NULL);
        sampled_in_bystander();
    }
    CHECK(handled == 4);
    return ok();
}
