// Runs down random paths of calls.
//   killed MICROSECONDS: on endless new paths, saving all the time, until a timer sends SIGKILL.
//   limited: on endless new paths for two CPU seconds, while its limit on file size comes and goes.
//   cycling: on 2,000 paths in turn, more than a table holds, for three CPU seconds. Prints its memory in KB after one and three.
//   steady: on a few paths. Prints its memory in KB, early and late.
#include "usage.h"
#include <sys/resource.h>

__attribute__((weak)) int profiler_flush(void);

static uint64_t rounds = 50000;

static void descend(uint64_t path, int depth);

__attribute__((noipa)) void left(uint64_t path, int depth) { descend(path, depth); __asm__ volatile(""); }
__attribute__((noipa)) void right(uint64_t path, int depth) { descend(path, depth); __asm__ volatile(""); }

static void descend(uint64_t path, int depth) {
    if (depth == 0)
        burn(rounds);
    else
        (path & 1 ? left : right)(path >> 1, depth - 1);
}

static void *wander(void *flushes) {
    for (;;) {
        descend((uint64_t)rand() << 31 | rand(), 60);
        CHECK(!flushes || profiler_flush() == 0);
    }
    return NULL;
}

static void work_until(double cpu_seconds) {
    // Long leaves, because each sample on the way down is a new stack.
    rounds = 1000000;
    while (read_clock(CLOCK_THREAD_CPUTIME_ID) < cpu_seconds)
        for (int path = 0; path < 4; path++)
            descend(path, 40);
    printf("%ld\n", resident_kb());
}

static void cycle_until(double cpu_seconds) {
    while (read_clock(CLOCK_THREAD_CPUTIME_ID) < cpu_seconds)
        for (int path = 0; path < 2000; path++)
            descend(path, 11);
    printf("%ld\n", resident_kb());
}

static void toggle_size_limit(void) {
    struct rlimit usual;
    CHECK(getrlimit(RLIMIT_FSIZE, &usual) == 0);
    for (int i = 0; i < 3; i++)
        start_thread(wander, NULL);
    while (read_clock(CLOCK_PROCESS_CPUTIME_ID) < 2) {
        CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){200, usual.rlim_max}) == 0);
        usleep(5000);
        CHECK(setrlimit(RLIMIT_FSIZE, &usual) == 0);
        usleep(5000);
    }
}

int main(int, char **argv) {
    if (!strcmp(argv[1], "limited"))
        return toggle_size_limit(), 0;
    if (!strcmp(argv[1], "cycling"))
        return cycle_until(1), cycle_until(3), 0;
    if (!strcmp(argv[1], "steady"))
        return work_until(1), work_until(3), 0;
    timer_t timer;
    CHECK(timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = SIGKILL}, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1000 * atol(argv[2])}}, NULL) == 0);
    start_thread(wander, NULL);
    wander("flushes");
}
