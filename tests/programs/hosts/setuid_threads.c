// Calls setuid while threads are busy. libc then signals each of them and waits for it.
#include "signals.h"
#include <stdatomic.h>

STAGE(sampled_in_worker)

static atomic_int working = 2;

static void *worker(void *blocks_signals) {
    if (blocks_signals)
        change_mask(SIG_BLOCK, every_signal());
    sampled_in_worker();
    working--;
    return NULL;
}

int main(void) {
    pthread_t threads[] = {start_thread(worker, NULL), start_thread(worker, "masked")};
    while (working)
        CHECK(setuid(getuid()) == 0 && setgid(getgid()) == 0 && usleep(200) == 0);
    join_thread(threads[0]), join_thread(threads[1]);
    return ok();
}
