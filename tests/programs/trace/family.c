// Three threads, a child that goes on in this program, and one that runs the program in the argument.
#include "traced.h"
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

KEPT static void leaf(void) { sink++; }

KEPT static void *work(void *result) {
    for (int round = 0; round < 300; round++) leaf();
    return result;
}

int main(int count, char **arguments) {
    MARKER();
    for (int child = 0; child < 2 && count > 1; child++) {
        if (fork() != 0) continue;
        work(NULL);
        if (child == 1) execv(arguments[1], arguments + 1);
        _exit(child);
    }
    pthread_t threads[2];
    for (int index = 0; index < 2; index++) pthread_create(&threads[index], NULL, work, NULL);
    work(NULL);
    for (int index = 0; index < 2; index++) pthread_join(threads[index], NULL);
    while (wait(NULL) > 0) {}
    return 0;
}
