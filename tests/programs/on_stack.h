// Runs a function as a coroutine.
#pragma once
#include "host.h"
#include <ucontext.h>

static inline void run_on_stack(void *stack, size_t size, void (*body)(void)) {
    ucontext_t scheduler, coroutine;
    CHECK(getcontext(&coroutine) == 0);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    coroutine.uc_link = &scheduler;
    makecontext(&coroutine, body, 0);
    CHECK(swapcontext(&scheduler, &coroutine) == 0);
}
