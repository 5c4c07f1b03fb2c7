// A handler whose locals leave no room on its alternate stack for a second signal frame.
#pragma once
#include "signals.h"
#include "alternate_stack.h"

STAGE(sampled_in_handler)

static stack_t stack;
static size_t local_bytes;

static void work_below_locals(int) {
    volatile char locals[local_bytes];
    CHECK(is_within(stack, locals));
    for (size_t i = 0; i < sizeof locals; i++)
        locals[i] = (char)i;
    sampled_in_handler();
    for (size_t i = 0; i < sizeof locals; i++)
        CHECK(locals[i] == (char)i);
}

static inline void run_crowded_handler(size_t stack_size, size_t locals, int flags) {
    stack = set_alternate_stack(stack_size);
    local_bytes = locals;
    handle(SIGUSR1, work_below_locals, SA_ONSTACK | flags);
    // On a busy machine, the tick can miss a thread for a whole stage.
    for (int i = 0; i < 4; i++)
        CHECK(raise(SIGUSR1) == 0);
}
