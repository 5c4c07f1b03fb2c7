// Three nested functions with frames of different sizes, to be built with no .eh_frame. It is a program or a library.
#include <time.h>

static volatile unsigned sum;

__attribute__((noipa)) static void innermost(int rounds) {
    volatile unsigned scratch[12] = {1};
    while (rounds--)
        sum += scratch[0];
}

__attribute__((noipa)) static void middle(int rounds) {
    volatile unsigned scratch[70] = {2};
    innermost(rounds);
    sum += scratch[0];
}

__attribute__((noipa)) void outermost(void) {
    while (clock() < CLOCKS_PER_SEC * 3 / 10)
        middle(1000000);
}

#ifdef PROGRAM
int main(void) {
    outermost();
    return 0;
}
#endif
