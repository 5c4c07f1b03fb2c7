// Starts with a limit of eight descriptors, and opens files while many threads run.
// A profiler must not take one for each thread.
#include "stage.h"
#include "close_on_exec.h"
#include <sys/resource.h>

STAGE(sampled_under_limit)

static pthread_barrier_t barrier;

static void *worker(void *index) {
    burn_cpu(0.01);
    pthread_barrier_wait(&barrier);
    if (index == 0) {
        for (int i = 0; i < 3; i++)
            CHECK(open("/dev/null", O_RDONLY) >= 0);
        sampled_under_limit();
    }
    pthread_barrier_wait(&barrier);
    return NULL;
}

int main(int argc, char **argv) {
    if (argc == 1) {
        close_the_rest_on_exec();
        CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){8, 8}) == 0);
        return execl(argv[0], argv[0], "limited", NULL);
    }
    CHECK(pthread_barrier_init(&barrier, NULL, 12) == 0);
    run_threads(12, worker);
    return ok();
}
