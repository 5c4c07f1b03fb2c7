// Frees coroutine stacks that lie right below the main thread's, with no guard page between.
// A profiler must not take them for a part of that stack.
#include "guardless_stacks.h"

STAGE(sampled_afterwards)

// The stack cannot grow once something is mapped below it.
__attribute__((noipa)) static void grow_stack(void) {
    volatile char room[256 << 10];
    for (size_t i = sizeof room; i > 0; i -= 1024)
        room[i - 1] = 0;
}

static char *bottom_of_stack(void) {
    char line[512];
    FILE *maps = fopen("/proc/self/maps", "r");
    do
        CHECK(maps && fgets(line, sizeof line, maps));
    while (!strstr(line, "[stack]"));
    fclose(maps);
    return (char *)strtoul(line, NULL, 16);
}

int main(void) {
    grow_stack();
    run_coroutines(map_below(bottom_of_stack(), ALL_STACKS));
    sampled_afterwards();
    return ok();
}
