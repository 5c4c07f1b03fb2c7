// Workers share a CPU with a thread that computes, so they wait long after each nap. Prints their seconds in brief_work.
#include "host.h"
#include <sched.h>

static volatile int is_done;
static double seconds[3];

__attribute__((noipa)) void nap(void) { usleep(100); __asm__ volatile(""); }
__attribute__((noipa)) void brief_work(void) { burn(5000); __asm__ volatile(""); }

static void *worker(void *index) {
    // It then never preempts the thread that computes.
    CHECK(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}) == 0);
    usleep(20000);
    while (!is_done) {
        nap();
        double start = now();
        brief_work();
        seconds[(size_t)index] += now() - start;
    }
    return NULL;
}

int main(void) {
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    pthread_t workers[COUNT(seconds)];
    for (size_t i = 0; i < COUNT(workers); i++) workers[i] = start_thread(worker, (void *)i);
    burn_for(1.5);
    is_done = 1;
    for (size_t i = 0; i < COUNT(workers); i++) join_thread(workers[i]);
    printf("%f\n", seconds[0] + seconds[1] + seconds[2]);
}
