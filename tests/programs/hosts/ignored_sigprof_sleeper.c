// Ignores SIGPROF while another thread sleeps, and sends it to that thread. Its wait goes on, and it is sampled afterwards.
#include "signals.h"
#include <poll.h>

STAGE(sampled_after_waking)

static int ends[2];
static volatile pid_t sleeper;

static void *sleep_then_work(void *unused) {
    sleeper = gettid();
    CHECK(poll(&(struct pollfd){ends[0], POLLIN}, 1, -1) == 1);
    return sampled_after_waking(), unused;
}

int main(void) {
    CHECK(pipe(ends) == 0);
    pthread_t thread = start_thread(sleep_then_work, NULL);
    while (!sleeper)
        usleep(1000);
    wait_until_asleep(sleeper);
    handle(SIGPROF, SIG_IGN, 0);
    CHECK(pthread_kill(thread, SIGPROF) == 0 && usleep(20000) == 0);
    CHECK(write(ends[1], "", 1) == 1);
    join_thread(thread);
    return ok();
}
