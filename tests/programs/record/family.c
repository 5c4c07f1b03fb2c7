// Works in a named thread, in a forked child and in the main thread, for a tenth of a CPU second each.
#include "stage.h"

STAGE(in_thread)
STAGE(in_child)
STAGE(in_main)

static void *worker(void *) {
    CHECK(pthread_setname_np(pthread_self(), "the worker") == 0);
    in_thread();
    return NULL;
}

int main(void) {
    join_thread(start_thread(worker, NULL));
    pid_t child = fork();
    if (child == 0)
        in_child(), _exit(0);
    expect_exit(child, 0);
    in_main();
    printf("%d %d\n", getpid(), child);
}
