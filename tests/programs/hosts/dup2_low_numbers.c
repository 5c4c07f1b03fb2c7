// One thread keeps taking the lowest free descriptors with dup2 and closing them, while another starts
// threads that open nothing. A profiler must not hold such a number even for a moment.
#include "stage.h"
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>

STAGE(sampled_afterwards)

enum { FIRST = 3, LAST = 5, ORIGINAL = 20 };
static atomic_bool is_done;

static void *work(void *rounds) {
    burn((uintptr_t)rounds);
    return NULL;
}

static void *start_threads(void *unused) {
    // Some live long enough to be sampled.
    for (uintptr_t i = 0; !is_done; i++)
        join_thread(start_thread(work, (void *)(uintptr_t)(i % 32 ? 1000 : 3000000)));
    return unused;
}

int main(void) {
    struct stat original, copy;
    CHECK(dup2(memfd_create("own", 0), ORIGINAL) == ORIGINAL && fstat(ORIGINAL, &original) == 0);
    CHECK(close_range(FIRST, LAST, 0) == 0);
    int flags = fcntl(ORIGINAL, F_GETFL);

    pthread_t starter = start_thread(start_threads, NULL);
    FOR_SECONDS(0.7) {
        for (int fd = FIRST; fd <= LAST; fd++)
            CHECK(dup2(ORIGINAL, fd) == fd);
        burn(5000);
        for (int fd = FIRST; fd <= LAST; fd++) {
            CHECK(fstat(fd, &copy) == 0 && copy.st_dev == original.st_dev && copy.st_ino == original.st_ino);
            CHECK(copy.st_size == 0 && fcntl(fd, F_GETFL) == flags);
            CHECK(fcntl(fd, F_GETOWN) == 0 && fcntl(fd, F_GETSIG) == 0);
        }
        CHECK(close_range(FIRST, LAST, 0) == 0);
        burn(5000);
    }
    is_done = 1;
    join_thread(starter);
    sampled_afterwards();
    return ok();
}
