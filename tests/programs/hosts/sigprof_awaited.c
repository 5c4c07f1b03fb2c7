// Blocks every signal and is asleep when its own SIGPROF comes, as an event loop is.
#include "signals.h"
#include <poll.h>

STAGE(sampled_afterwards)

static volatile int handled;

static void count(int) { handled++; }

static void *send_to_sleeper(void *unused) {
    wait_until_asleep(getpid());
    CHECK(kill(getpid(), SIGPROF) == 0);
    return unused;
}

int main(void) {
    sigset_t set = only(SIGPROF), others = every_signal();
    sigdelset(&others, SIGPROF);
    handle(SIGPROF, count, 0);
    change_mask(SIG_BLOCK, every_signal());

    pthread_t sender = start_thread(send_to_sleeper, NULL);
    CHECK(sigtimedwait(&set, NULL, &(struct timespec){10, 0}) == SIGPROF);
    join_thread(sender);

    sender = start_thread(send_to_sleeper, NULL);
    CHECK(sigsuspend(&others) == -1 && handled == 1);
    join_thread(sender);

    sender = start_thread(send_to_sleeper, NULL);
    CHECK(ppoll(NULL, 0, &(struct timespec){10, 0}, &others) == -1 && handled == 2);
    join_thread(sender);

    // A blocked signal wakes nobody.
    sender = start_thread(send_to_sleeper, NULL);
    CHECK(poll(NULL, 0, 200) == 0);
    join_thread(sender);
    CHECK(sigwaitinfo(&set, NULL) == SIGPROF && handled == 2);

    sampled_afterwards();
    return ok();
}
