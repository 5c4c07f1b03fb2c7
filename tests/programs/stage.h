// Work that a test looks for by name. Include this before any system header.
#pragma once
#include "host.h"

// Counts CPU time, so that a loaded machine does no less work. It reads that clock rarely:
// each reading lets the scheduler switch threads, and a thread that is always switched
// before the tick never has its timer checked.
__attribute__((always_inline)) static inline void burn_cpu(double seconds) {
    double end = read_clock(CLOCK_THREAD_CPUTIME_ID) + seconds;
    for (double left = seconds; left > 0; left = end - read_clock(CLOCK_THREAD_CPUTIME_ID))
        FOR_SECONDS(left) burn(200000);
}

// Defines a function that uses a tenth of a CPU second. If its name begins with
// `sampled_`, a host's test fails unless that time is in the profile.
#define STAGE(name)                                                            \
    __attribute__((noipa)) void name(void) {                                   \
        burn_cpu(0.1);                                                         \
        __asm__ volatile("");                                                  \
    }
