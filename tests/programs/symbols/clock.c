// Spends its time in the vDSO, and then in a stack that is deeper than the test allows.
#include "spin.h"
#include <time.h>

static __attribute__((noipa)) void descend(int depth) {
    if (depth > 0)
        descend(depth - 1);
    else
        SPIN();
    __asm__ volatile("");
}

int main(void) {
    struct timespec time;
    for (int turn = 0; turn < 2000000; turn++)
        clock_gettime(CLOCK_MONOTONIC, &time);
    descend(100);
    return 0;
}
