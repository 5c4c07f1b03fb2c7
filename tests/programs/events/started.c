// Profiles itself with each of its arguments as options in turn, while a thread that was there before does the work.
// flags: -fno-builtin
#include "api/api.h"
#include <semaphore.h>
#include <sys/syscall.h>

static sem_t go, done;

__attribute__((noipa)) void work(void) {
    for (int i = 0; i < 100; i++)
        free(malloc(12345)), syscall(SYS_getppid);
}

__attribute__((noipa)) static void *wait_for_work(void *) {
    for (;;) {
        CHECK(sem_wait(&go) == 0);
        work();
        sem_post(&done);
    }
}

int main(int argc, char **argv) {
    start_thread(wait_for_work, NULL);
    for (int i = 1; i < argc; i++) {
        usleep(50000);
        SUCCEEDS(profiler_start(argv[i]));
        CHECK(profiler_start("refused.prof") == -EALREADY);
        sem_post(&go);
        CHECK(sem_wait(&done) == 0);
        SUCCEEDS(profiler_flush());
        SUCCEEDS(profiler_pause());
        work();
        SUCCEEDS(profiler_resume());
        CHECK(usleep(300000) == 0);
        SUCCEEDS(profiler_stop());
    }
}
