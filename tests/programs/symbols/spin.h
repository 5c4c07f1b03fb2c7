// A loop that stays in its caller, and takes some tens of milliseconds.
#pragma once
#define SPIN()                                                                 \
    for (unsigned long turn = 0, state = 1; turn < 30000000; turn++) {         \
        state = state * state + turn;                                          \
        __asm__ volatile("" : "+r"(state));                                    \
    }
