// Keeps putting a file of its own at the number that our descriptors like, while threads start and work.
#include "stage.h"
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/stat.h>

static atomic_int is_done;

static void *do_nothing(void *) { return NULL; }

static void *work(void *) {
    for (int i = 0; i < 2000; i++)
        join_thread(start_thread(do_nothing, NULL));
    burn_cpu(0.7);
    is_done = 1;
    return NULL;
}

int main(void) {
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    int number = (limit.rlim_cur < 1024 ? limit.rlim_cur : 1024) - 24;
    int file = open("own", O_RDWR | O_CREAT | O_TRUNC, 0644);
    pthread_t worker = start_thread(work, NULL);
    while (!is_done) {
        burn(10000);
        CHECK(dup2(file, number) == number);
        burn(10000);
        CHECK(close(number) == 0);
    }
    join_thread(worker);
    struct stat status;
    CHECK(fstat(file, &status) == 0 && status.st_size == 0);
    return ok();
}
