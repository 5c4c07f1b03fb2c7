// Works in two threads, in a forked child, and in the program that the child then becomes.
// Optimised, `burn` would have no frame, and hide its caller.
// flags: -O0
#include "stage.h"
#include <sys/prctl.h>
#include <sys/wait.h>

STAGE(in_main)
STAGE(in_thread)
STAGE(after_fork)
STAGE(after_exec)

static void *work(void *unused) {
    prctl(PR_SET_NAME, "worker");
    in_thread();
    return unused;
}

int main(int count, char **arguments) {
    if (count == 1) {
        after_exec();
        return 0;
    }
    if (fork() == 0) {
        after_fork();
        execl(arguments[1], arguments[1], NULL);
        return 1;
    }
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    in_main();
    pthread_join(thread, NULL);
    int status;
    return wait(&status) < 0 || status != 0;
}
