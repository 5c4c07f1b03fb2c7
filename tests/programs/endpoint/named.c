// Spins for ever under one stack, which has a frame of each kind. It prints a line once it is there.
// flags: -fno-optimize-sibling-calls
#include "jit/jit.h"

#define TIMES_4(text) text text text text
// The demangler's time doubles with each of these.
#define ENDLESS "_Z1fI" TIMES_4("S_IS_IS_IS_IS_IS_IS_I")
#define DEEP "_Z1f" TIMES_4(TIMES_4(TIMES_4(TIMES_4("PPPPPPPP")))) "i"
#define FRAME(name, symbol, callee)                                            \
    static void name(void) __asm__(symbol);                                    \
    __attribute__((noipa)) static void name(void) { callee(); }

static volatile int is_done;

__attribute__((noipa)) static void hidden(void) {
    char path[64];
    void *code = emit(code_space(1), 0);
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    CHECK(map != NULL);
    fprintf(map, "%lx %x jitted \033[2J</script>\n", (unsigned long)code, CODE_BYTES);
    CHECK(fclose(map) == 0);
    dprintf(1, "ready\n");
    while (!is_done)
        ((generated *)code)(1000000000, NULL, NULL);
}

FRAME(deep, DEEP, hidden)
FRAME(endless, ENDLESS, deep)
FRAME(in_rust, "_RNvCs1234_3app4work", endless)
FRAME(in_cpp, "_ZN2ns5Class6methodEi", in_rust)

int main(void) {
    in_cpp();
    return 0;
}
