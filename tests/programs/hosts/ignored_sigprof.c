// Ignores SIGPROF and is sent one in its sleep. An ignored signal wakes nobody.
#include "signals.h"
#include <poll.h>

STAGE(sampled_while_ignoring)

static void *send_to_sleeper(void *unused) {
    wait_until_asleep(getpid());
    CHECK(kill(getpid(), SIGPROF) == 0);
    return unused;
}

int main(void) {
    handle(SIGPROF, SIG_IGN, 0);
    pthread_t sender = start_thread(send_to_sleeper, NULL);
    CHECK(poll(NULL, 0, 200) == 0);
    join_thread(sender);
    sampled_while_ignoring();
    return ok();
}
