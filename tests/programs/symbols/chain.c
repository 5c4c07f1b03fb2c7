// main calls outer, which calls hidden, into which inlined is inlined.
#include "spin.h"

#ifdef DROPPED
// The linker drops it, and leaves its description at address 0, over all the real code.
void dropped(void) { __asm__ volatile(".fill 65536, 1, 0x90"); }
#endif

static inline __attribute__((always_inline)) void inlined(void) {
    SPIN(); // the hot line
}

// It comes just before hidden, so a guess would land on it.
__attribute__((noipa)) void neighbour(void) {}

static __attribute__((noipa)) void hidden(void) {
    inlined(); // the inlined call
    __asm__ volatile("");
}

__attribute__((noipa)) void outer(void) {
    hidden();
    neighbour();
}

int main(void) {
    outer();
    return 0;
}
