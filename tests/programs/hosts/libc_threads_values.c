// Has several timers that notify in libc's threads. Each callback must get its own timer's value, and
// the caller's sigevent must stay as it was.
#include "stage.h"
#include <semaphore.h>

STAGE(sampled_in_first)
STAGE(sampled_in_second)

static sem_t done;
static volatile union sigval first_got, second_got;

static void first(union sigval value) {
    first_got = value;
    sampled_in_first();
    sem_post(&done);
}

static void second(union sigval value) {
    second_got = value;
    sampled_in_second();
    sem_post(&done);
}

static timer_t create(void (*function)(union sigval), void *value) {
    struct sigevent event, before;
    memset(&event, 0, sizeof event);
    event.sigev_notify = SIGEV_THREAD;
    event.sigev_notify_function = function;
    event.sigev_value.sival_ptr = value;
    memcpy(&before, &event, sizeof event);
    timer_t timer;
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(memcmp(&event, &before, sizeof event) == 0);
    // The timer must not depend on it afterwards.
    explicit_bzero(&event, sizeof event);
    return timer;
}

static void start(timer_t timer) {
    CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1000000}}, NULL) == 0);
}

int main(void) {
    CHECK(sem_init(&done, 0, 0) == 0);
    void *values[] = {&done, (void *)UINTPTR_MAX, NULL};
    timer_t timers[] = {create(first, values[0]), create(second, values[1]), create(first, values[2])};
    start(timers[0]);
    start(timers[1]);
    CHECK(sem_wait(&done) == 0 && sem_wait(&done) == 0);
    CHECK(first_got.sival_ptr == values[0] && second_got.sival_ptr == values[1]);

    CHECK(timer_delete(timers[0]) == 0 && timer_delete(timers[1]) == 0);
    start(timers[2]);
    CHECK(sem_wait(&done) == 0 && first_got.sival_ptr == values[2]);
    CHECK(timer_delete(timers[2]) == 0);
    return ok();
}
