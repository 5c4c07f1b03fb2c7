// A worker calls exit while other threads are busy and being created.
#include "stage.h"

STAGE(sampled_before_exit)
STAGE(sampled_in_exit_handler)

static void *brief(void *unused) { return burn(100000), unused; }

static void *leave(void *) {
    sampled_before_exit();
    exit(ok());
}

int main(void) {
    atexit(sampled_in_exit_handler);
    start_thread(leave, NULL);
    for (;;)
        run_threads(2, brief);
}
