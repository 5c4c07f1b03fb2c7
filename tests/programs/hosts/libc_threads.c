// Works in a thread that libc starts for a timer, through no call that can be wrapped, while main sleeps.
#include "stage.h"
#include <semaphore.h>

STAGE(sampled_in_notification)

static sem_t done;

static void notify(union sigval) {
    for (int i = 0; i < 3; i++)
        sampled_in_notification();
    sem_post(&done);
}

int main(void) {
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = notify};
    CHECK(sem_init(&done, 0, 0) == 0 && timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1000000}}, NULL) == 0);
    CHECK(sem_wait(&done) == 0);
    return ok();
}
