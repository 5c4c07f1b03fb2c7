// An alternate signal stack that faults when it overflows.
#pragma once
#include "host.h"
#include <sys/mman.h>

static inline stack_t set_alternate_stack(size_t size) {
    enum { GUARD = 1 << 16 };
    char *guard = mmap(NULL, GUARD + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(guard != MAP_FAILED && mprotect(guard + GUARD, size, PROT_READ | PROT_WRITE) == 0);
    stack_t stack = {.ss_sp = guard + GUARD, .ss_size = size};
    CHECK(sigaltstack(&stack, NULL) == 0);
    return stack;
}

static inline int is_within(stack_t stack, const volatile void *address) {
    return (uintptr_t)address - (uintptr_t)stack.ss_sp < stack.ss_size;
}

static volatile uintptr_t handler_frame_;
static inline void note_frame_(int number) { handler_frame_ = (uintptr_t)&number; }

// The kernel's signal frame, whose size depends on the CPU, and `spare` bytes; but a page at
// least, because the profiler stands in for any smaller stack. Uses SIGUSR2.
static inline size_t one_signal_frame_and(size_t spare) {
    stack_t stack = set_alternate_stack(1 << 16);
    struct sigaction action = {.sa_handler = note_frame_, .sa_flags = SA_ONSTACK}, old;
    CHECK(sigaction(SIGUSR2, &action, &old) == 0 && raise(SIGUSR2) == 0);
    CHECK(sigaction(SIGUSR2, &old, NULL) == 0);
    size_t size = (uintptr_t)stack.ss_sp + stack.ss_size - handler_frame_ + spare;
    return size < 4096 ? 4096 : size;
}
