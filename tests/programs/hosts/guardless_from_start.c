// Moves to coroutines at once, and frees their stacks, which lie wherever mmap puts them. That can be
// near the main thread's thread-local data, which unlike any other thread's is not on its stack.
#include "guardless_stacks.h"

STAGE(sampled_afterwards)

int main(void) {
    run_coroutines(map_below(NULL, ALL_STACKS));
    sampled_afterwards();
    return ok();
}
