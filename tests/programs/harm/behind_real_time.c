// On one CPU, a real-time thread works and then spins for good, while one of higher priority ends the process.
#include "stage.h"
#include <sched.h>

STAGE(in_real_time)

static volatile int has_worked;

static void set_priority(int priority) {
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){priority}) != 0)
        exit(77);
}

static void *work(void *) {
    set_priority(1);
    for (int i = 0; i < 6; i++)
        in_real_time();
    for (has_worked = 1;;)
        burn(1000);
}

int main(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    set_priority(2);
    start_thread(work, NULL);
    while (!has_worked)
        usleep(10000);
    // A crash keeps what was saved.
    raise(SIGKILL);
}
