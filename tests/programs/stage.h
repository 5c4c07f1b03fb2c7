// Work that a test looks for by name. Include this before any system header.
#pragma once
#include "host.h"

// Counts CPU time, so that a loaded machine does no less work.
static inline void burn_cpu(double seconds) {
    double end = read_clock(CLOCK_THREAD_CPUTIME_ID) + seconds;
    while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end)
        burn(200000);
}

// Defines a function that uses a tenth of a CPU second. If its name begins with
// `sampled_`, a host's test fails unless that time is in the profile.
#define STAGE(name)                                                            \
    __attribute__((noipa)) void name(void) {                                   \
        burn_cpu(0.1);                                                         \
        __asm__ volatile("");                                                  \
    }
