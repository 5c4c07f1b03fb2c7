// flags: -fomit-frame-pointer -fno-optimize-sibling-calls
// Spends three quarters of its user time under `heavy`, and a quarter under `light`.
//   split         in a thread, in a signal handler and in a child, 0.2 s each
//   split wait    in two threads that exist and two that do not yet, once stdin has ended
//   split kernel  spends 0.3 s in system calls instead
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

KEPT static void burn(int depth, double seconds) {
    volatile char locals[500];
    locals[0] = 0;
    if (depth > 0) {
        burn(depth - 1, seconds);
        return;
    }
    for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
        for (int turn = 0; turn < 200000; turn++) locals[0]++;
}

KEPT static void heavy(void) { burn(40, 0.15); }
KEPT static void light(void) { burn(2, 0.05); }

KEPT static void *work(void *unused) {
    heavy();
    light();
    return unused;
}

KEPT static void in_handler(int signal) { work(&signal); }

KEPT static void *wait_then_work(void *unused) {
    pthread_t later;
    while (getchar() != EOF) {}
    pthread_create(&later, NULL, work, NULL);
    work(NULL);
    pthread_join(later, NULL);
    return unused;
}

int main(int count, char **arguments) {
    pthread_t threads[2];
    if (count > 1 && strcmp(arguments[1], "kernel") == 0) {
        static char buffer[1 << 20];
        for (int zero = open("/dev/zero", O_RDONLY); cpu_seconds() < 0.3;)
            if (read(zero, buffer, sizeof buffer) < 0) return 1;
    } else if (count > 1) {
        for (int index = 0; index < 2; index++) pthread_create(&threads[index], NULL, wait_then_work, NULL);
        puts("ready");
        fflush(stdout);
        for (int index = 0; index < 2; index++) pthread_join(threads[index], NULL);
    } else {
        if (fork() == 0) _exit(work(NULL) != NULL);
        pthread_create(&threads[0], NULL, work, NULL);
        signal(SIGUSR1, in_handler);
        raise(SIGUSR1);
        pthread_join(threads[0], NULL);
        wait(NULL);
    }
    return 0;
}
