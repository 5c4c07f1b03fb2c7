// flags: -Wl,-z,now
// Ways to leave a function other than by returning to a known caller. The argument picks one.
#include "traced.h"
#include <setjmp.h>
#include <string.h>

static jmp_buf landing;

KEPT static void landed(void) { sink++; }

KEPT static void begin_deep(int depth) {
    if (depth == 0) MARKER();
    else begin_deep(depth - 1);
    landed();
    sink++;
}

KEPT static void dive(int depth) {
    if (depth == 0) longjmp(landing, 1);
    if (depth > 0) dive(depth - 1);
    sink++;
}

KEPT static void jump_out(void) {
    if (setjmp(landing) == 0) dive(5);
    landed();
    sink++;
}

// It lands in neither the first nor the last of its own frames.
KEPT static void jump_within(int depth) {
    if (depth == 0) longjmp(landing, 1);
    if (depth == 3) {
        if (setjmp(landing) != 0) {
            landed();
            sink++;
            return;
        }
    }
    if (depth > 0) jump_within(depth - 1);
    sink++;
}

int main(int count, char **arguments) {
    if (strcmp(arguments[count - 1], "deep") == 0) {
        begin_deep(3);
        return 0;
    }
    int is_within = strcmp(arguments[count - 1], "within") == 0;
    MARKER();
    for (int round = 0; round < 2; round++) is_within ? jump_within(5) : jump_out();
    return 0;
}
