// Helpers for the programs that call the API. Include this before any system header.
#pragma once
#include "stage.h"
#include <sigprof.h>

// Defines a function to look for in a profile. The empty statement rules out a tail call.
#define WORK(name, seconds)                                                    \
    __attribute__((noipa)) void name(void) {                                   \
        burn_cpu(seconds);                                                     \
        __asm__ volatile("");                                                  \
    }

#define SUCCEEDS(call)                                                         \
    do {                                                                       \
        int status_ = (call);                                                  \
        if (status_ != 0)                                                      \
            dprintf(2, "%s: %s\n", #call, profiler_last_error());              \
        CHECK(status_ == 0);                                                   \
    } while (0)

// The call returns that error, leaves errno alone, and has `words` in its message.
#define FAILS(call, error, words)                                              \
    do {                                                                       \
        errno = EDOM;                                                          \
        int status_ = (call);                                                  \
        CHECK(errno == EDOM);                                                  \
        dprintf(2, "%s: %d, %s\n", #call, status_, profiler_last_error());     \
        CHECK(status_ == -(error) && strstr(profiler_last_error(), words));    \
    } while (0)

static inline struct profiler_stats stats_now(void) {
    struct profiler_stats stats;
    stats.size = sizeof stats;
    SUCCEEDS(profiler_get_stats(&stats));
    return stats;
}
