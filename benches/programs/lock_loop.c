// lock_loop THREADS: locks and unlocks a mutex that no other thread uses, and prints the nanoseconds for each pair.
#include "host.h"

enum { PAIRS = 10000000 };

static void *work(void *unused) {
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    for (int i = 0; i < PAIRS; i++) pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex);
    return unused;
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    int count = atoi(argv[1]);
    double start = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    // libc needs no atomic operations until a second thread has started.
    count == 1 ? (void)work(NULL) : run_threads(count, work);
    printf("ns=%.2f\n", (read_clock(CLOCK_PROCESS_CPUTIME_ID) - start) * 1e9 / count / PAIRS);
}
