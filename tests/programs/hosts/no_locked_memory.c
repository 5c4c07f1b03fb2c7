// May lock no memory, and has more threads than the kernel's allowance for perf events has pages.
#include "stage.h"
#include <sys/resource.h>

STAGE(sampled_past_the_allowance)

static pthread_barrier_t barrier;

static void *idle(void *unused) {
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

static void *worker(void *unused) { return sampled_past_the_allowance(), unused; }

int main(void) {
    CHECK(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){0, 0}) == 0);
    // The default allowance is 129 pages for each CPU.
    long cpus = sysconf(_SC_NPROCESSORS_ONLN), count = 140 * (cpus < 16 ? cpus : 16);
    CHECK(pthread_barrier_init(&barrier, NULL, count + 1) == 0);
    for (long i = 0; i < count; i++)
        start_thread(idle, NULL);
    pthread_barrier_wait(&barrier);
    join_thread(start_thread(worker, NULL));
    pthread_barrier_wait(&barrier);
    return ok();
}
