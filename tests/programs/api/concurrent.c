// Threads race to start and stop. Each round has exactly one winner of each.
#include "api.h"
#include <stdatomic.h>

enum { THREADS = 4, ROUNDS = 50 };

WORK(afterwards, 0.15)

static pthread_barrier_t barrier;
static atomic_int starts, stops;

static int won(int status, int excuse) {
    CHECK(status == 0 || status == -excuse);
    return status == 0;
}

static void *race(void *arg) {
    for (int round = 1; round <= ROUNDS; round++) {
        starts += won(profiler_start("race.prof,freq=2000"), EALREADY);
        pthread_barrier_wait(&barrier);
        CHECK(starts == round);
        stops += won(profiler_stop(), ESRCH);
        pthread_barrier_wait(&barrier);
        CHECK(stops == round);
    }
    pthread_barrier_wait(&barrier);
    // Then every call against every other, in no order.
    for (int round = 0; round < ROUNDS; round++) {
        starts += won(profiler_start("race.prof,freq=2000"), EALREADY);
        won(profiler_pause(), ESRCH);
        won(profiler_resume(), ESRCH);
        burn(100000);
        won(profiler_flush(), ESRCH);
        stops += won(profiler_stop(), ESRCH);
    }
    return arg;
}

int main(void) {
    pthread_barrier_init(&barrier, NULL, THREADS);
    run_threads(THREADS, race);
    CHECK(starts == stops);
    SUCCEEDS(profiler_start("cpu.prof,freq=1000"));
    afterwards();
    SUCCEEDS(profiler_stop());
}
