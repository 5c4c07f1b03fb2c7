// Spends its time in one function, which has one caller, under a recursion.
#include <time.h>

__attribute__((noipa)) void hot(void) {
    for (volatile long round = 0; round < 5000000; round++) {
    }
}

__attribute__((noipa)) void descend(int depth) {
    if (depth == 0)
        hot();
    else
        descend(depth - 1);
    __asm__ volatile("");
}

int main(void) {
    while (clock() < CLOCKS_PER_SEC / 5)
        descend(2);
    return 0;
}
