// In each child, one thread takes the lowest free descriptor with dup2 while another's first sample is saved.
#include "stage.h"
#include <stdatomic.h>
#include <sys/mman.h>

STAGE(sampled_afterwards)

static atomic_bool is_done;

static void *work(void *unused) {
    while (!is_done)
        burn(1000);
    return unused;
}

static void run_child(int own) {
    pthread_t worker = start_thread(work, NULL);
    FOR_SECONDS(0.006) {
        CHECK(dup2(own, own + 1) == own + 1);
        burn(300);
        CHECK(close(own + 1) == 0);
    }
    is_done = 1;
    join_thread(worker);
    _exit(0);
}

int main(void) {
    int own = memfd_create("own", 0);
    for (int i = 0; i < 150; i++) {
        pid_t child = fork();
        if (child == 0)
            run_child(own);
        expect_exit(child, 0);
    }
    CHECK(lseek(own, 0, SEEK_END) == 0);
    sampled_afterwards();
    return ok();
}
