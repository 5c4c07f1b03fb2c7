// Starts many small threads under a limit on address space that leaves each 76 KB, three pages and a signal frame to spare.
#include "stage.h"
#include "cpu.h"
#include <sys/mman.h>
#include <sys/resource.h>

enum { THREADS = 500, SPARE = (76 << 10) + USUAL_SIGNAL_FRAME, BLOCK = 100 << 20 };
// For the thread that saves the profile, if the run is slow enough to see a save.
enum { ONCE = 512 << 10 };

static pthread_barrier_t barrier;

static void *work(void *unused) {
    burn(100000);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

int main(void) {
    burn_cpu(0.03);
    long pages;
    CHECK(fscanf(fopen("/proc/self/statm", "r"), "%ld", &pages) == 1);
    rlim_t limit = pages * getpagesize() + THREADS * (SMALL_STACK + LEAST_GUARD + SPARE + 3 * getpagesize()) + ONCE + BLOCK;
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}) == 0);
    pthread_attr_t small;
    CHECK(pthread_attr_init(&small) == 0 && pthread_attr_setstacksize(&small, SMALL_STACK) == 0);
    CHECK(pthread_barrier_init(&barrier, NULL, THREADS + 1) == 0);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&(pthread_t){0}, &small, work, NULL) == 0);
    pthread_barrier_wait(&barrier);
    CHECK(mmap(NULL, BLOCK, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
    return ok();
}
