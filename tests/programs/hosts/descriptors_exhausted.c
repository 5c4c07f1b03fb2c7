// Uses up its descriptors, starts a thread, and exits without giving one back.
#include "stage.h"
#include <sys/resource.h>

STAGE(sampled_with_none_left)

static void *worker(void *unused) { return sampled_with_none_left(), unused; }

int main(void) {
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}) == 0);
    int last = 0;
    for (int fd; (fd = dup(0)) >= 0;)
        last = fd;
    CHECK(errno == EMFILE && last == 63);
    join_thread(start_thread(worker, NULL));
    return ok();
}
