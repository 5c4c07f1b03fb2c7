// Works in threads from thrd_create, which does not call pthread_create, while main sleeps.
#include "stage.h"
#include <threads.h>

STAGE(sampled_in_c11_thread)

static int work(void *leaves_early) {
    sampled_in_c11_thread();
    if (leaves_early)
        thrd_exit(-7);
    return -8;
}

int main(void) {
    thrd_t thread;
    int result;
    CHECK(thrd_create(&thread, work, "early") == thrd_success);
    CHECK(thrd_join(thread, &result) == thrd_success && result == -7);
    CHECK(thrd_create(&thread, work, NULL) == thrd_success);
    CHECK(thrd_join(thread, &result) == thrd_success && result == -8);
    return ok();
}
