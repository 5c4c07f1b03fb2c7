// Short forms of the signal calls, for the hosts that use signals.
#pragma once
#include "stage.h"

static inline sigset_t only(int number) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

static inline sigset_t every_signal(void) {
    sigset_t set;
    sigfillset(&set);
    return set;
}

static inline void change_mask(int how, sigset_t set) { CHECK(pthread_sigmask(how, &set, NULL) == 0); }

static inline int is_blocked(int number) {
    sigset_t set;
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &set) == 0);
    return sigismember(&set, number);
}

static inline int is_pending(int number) {
    sigset_t set;
    CHECK(sigpending(&set) == 0);
    return sigismember(&set, number);
}

static inline struct sigaction action_of(int number) {
    struct sigaction action = {0};
    CHECK(sigaction(number, NULL, &action) == 0);
    return action;
}

static inline void handle(int number, void (*handler)(int), int flags) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
    CHECK(sigaction(number, &action, NULL) == 0);
}

static inline void handle_blocking_all(int number, void (*handler)(int), int flags) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags, .sa_mask = every_signal()};
    CHECK(sigaction(number, &action, NULL) == 0);
}

static inline void expect_killed(pid_t child, int number) {
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    CHECK(WIFSIGNALED(status) && WTERMSIG(status) == number);
}

// Returns once a thread is asleep in a system call.
static inline void wait_until_asleep(pid_t tid) {
    char path[64], text[512];
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", tid);
    do {
        usleep(2000);
        FILE *file = fopen(path, "r");
        CHECK(file && fgets(text, sizeof text, file));
        fclose(file);
    } while (strrchr(text, ')')[2] != 'S');
}
