// Threads that block all signals wake in step with the tick. Their masks stay through setuid, and they fork, vfork, end and are cancelled.
#include "in_step.h"

// glibc does that with a signal, which ends waits.
static volatile int is_changing_user;

static void frame(void) {
    CHECK(await_frame(FAST_FRAME_NS, 1000000) == 0 || is_changing_user);
    burn(200000);
}

static void *run_frames(void *is_endless) {
    for (int count = 1; count <= 40 || is_endless; count++) {
        frame();
        CHECK(raw_mask() & BIT(SIGSYS));
        if (is_endless || count % 20 != 0) continue;
        frame();
        pid_t child = count == 20 ? fork() : vfork();
        if (child == 0) {
            for (int i = 0; i < 6; i++) frame();
            _exit(!(raw_mask() & BIT(SIGSYS)));
        }
        expect_exit(child, 0);
    }
    frame();
    return NULL;
}

int main(void) {
    sigset_t all;
    sigfillset(&all);
    CHECK(pthread_sigmask(SIG_BLOCK, &all, NULL) == 0);
    pthread_t endless = start_thread(run_frames, "endless");
    for (int round = 0; round < 2; round++) join_thread(start_thread(run_frames, NULL));
    is_changing_user = 1;
    for (int round = 0; round < 20; round++) CHECK(await_frame(FAST_FRAME_NS, 1200000) == 0 && setuid(getuid()) == 0);
    CHECK(pthread_cancel(endless) == 0 && join_thread(endless) == PTHREAD_CANCELED);
    return ok();
}
