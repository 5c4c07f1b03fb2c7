// Calls that are far shorter than a period: a quarter of the work in one profile, half in another.
// Then threads that live for less than a period. It prints the CPU time of each part.
#include "guests.h"

static void *one_call(void *guest) {
    double start = read_clock(CLOCK_THREAD_CPUTIME_ID);
    INSIDE(guest) burn(500000);
    return (void *)(long)((read_clock(CLOCK_THREAD_CPUTIME_ID) - start) * 1e9);
}

int main(void) {
    struct profiler_guest *threads = create("threads.prof", "interval=2ms");
    long threads_ns = 0;
    while (threads_ns < 300000000)
        threads_ns += (long)join_thread(start_thread(one_call, threads));

    struct profiler_guest *quarter = create("quarter.prof", "freq=500"), *half = create("half.prof", "freq=4000");
    double start = read_clock(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; i < 6000; i++) {
        uint64_t rounds = 10000 + rand() % 10000;
        INSIDE(quarter) burn(rounds);
        burn(rounds);
        INSIDE(half) burn(2 * rounds);
    }
    // Exit saves them.
    printf("%f %f\n", read_clock(CLOCK_THREAD_CPUTIME_ID) - start, threads_ns / 1e9);
}
