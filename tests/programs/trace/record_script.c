// Does what its arguments say, one after another. After `thread`, `fork` or `exec`, the new one does the rest.
#define _GNU_SOURCE
#include "mock_steps.h"
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

STEP(early);
STEP(late);

__attribute__((weak)) int in_library(void);
__attribute__((noipa)) void slow_request(void) { __asm__ volatile(""); }

static void take_steps(void (*step)(char *), int count) {
    static char *page = (char *)STEP_REGION;
    while (count--) step(page += 4096);
}

// Until the mock PMU says so.
static void await(const char *what) {
    char name[32];
    snprintf(name, sizeof name, "%s.%d", what, gettid());
    while (access(name, F_OK)) usleep(1000);
}

// So that all its records go to one CPU's ring.
static void pin(void) {
    cpu_set_t cpus = {0};
    CPU_SET(sched_getcpu(), &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

static void *run(void *script) {
    int number;
    pthread_t thread;
    for (char **word = script; *word; word++) {
        if (sscanf(*word, "early=%d", &number)) take_steps(early_step, number);
        else if (sscanf(*word, "late=%d", &number)) take_steps(late_step, number);
        else if (sscanf(*word, "renames=%d", &number))
            while (number--) pthread_setname_np(pthread_self(), "renamed");
        else if (sscanf(*word, "exit=%d", &number)) exit(number);
        else if (!strcmp(*word, "pin")) pin();
        else if (!strcmp(*word, "hit")) slow_request();
        else if (!strcmp(*word, "library")) in_library();
        else if (!strcmp(*word, "traced") || !strcmp(*word, "moved")) await(*word);
        else if (!strcmp(*word, "wait")) puts("waiting"), fflush(stdout), getchar();
        else if (!strcmp(*word, "load")) dlopen("./library.so", RTLD_NOW | RTLD_GLOBAL);
        else if (!strcmp(*word, "loaded")) ((int (*)(void))dlsym(RTLD_DEFAULT, "in_library"))();
        else if (!strcmp(*word, "exec")) execv("./script", word);
        else if (!strcmp(*word, "thread")) return pthread_create(&thread, 0, run, word + 1), pthread_join(thread, 0), NULL;
        else if (!strcmp(*word, "fork") && fork()) return wait(0), NULL;
    }
    return NULL;
}

int main(int count, char **words) {
    alarm(100);
    mmap((void *)STEP_REGION, STEP_REGION_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    // A huge page would hide the faults.
    madvise((void *)STEP_REGION, STEP_REGION_BYTES, MADV_NOHUGEPAGE);
    run(words + 1);
    puts("done");
}
