// Sends SIGPROF to busy threads, one signal at a time, and waits for each to be handled.
// The kernel drops a signal that is pending already, so a profiler's own must never be in the way.
#include "signals.h"
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/prctl.h>

STAGE(sampled_afterwards)

static sem_t handled;
static atomic_bool is_done;

static void acknowledge(int) { sem_post(&handled); }

static void *stay_busy(void *unused) {
    while (!is_done)
        burn(2000);
    return unused;
}

static void signal_new_thread(int count) {
    is_done = 0;
    pthread_t thread = start_thread(stay_busy, NULL);
    usleep(500);
    double end = now() + 0.3;
    for (int i = 0; i < count && now() < end; i++) {
        CHECK(pthread_kill(thread, SIGPROF) == 0);
        struct timespec limit = {.tv_sec = (time_t)now() + 10};
        CHECK(sem_clockwait(&handled, CLOCK_MONOTONIC, &limit) == 0);
    }
    is_done = 1;
    join_thread(thread);
    CHECK(sem_trywait(&handled) == -1);
}

int main(void) {
    CHECK(sem_init(&handled, 0, 0) == 0);
    handle(SIGPROF, acknowledge, SA_RESTART);
    signal_new_thread(5000);

    // A thread's first signal is the most at risk. On one CPU and with a lax timer, the sender tends
    // to be woken by the very interrupt that samples the thread.
    cpu_set_t cpus = {0};
    CPU_SET(sched_getcpu(), &cpus);
    CHECK(sched_setaffinity(0, sizeof cpus, &cpus) == 0 && prctl(PR_SET_TIMERSLACK, 5000000) == 0);
    FOR_SECONDS(0.5) signal_new_thread(2);
    sampled_afterwards();
    return ok();
}
