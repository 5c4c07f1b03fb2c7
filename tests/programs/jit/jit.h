// A JIT that knows one function. Include this before any system header.
#pragma once
#include "stage.h"
#include <sys/mman.h>

// Counts down from `rounds`, or else returns callee(rounds, next, NULL).
typedef void generated(uint64_t rounds, void *callee, void *next);

static const unsigned char machine_code[] = {
    0x55,             // push rbp
    0x48, 0x89, 0xe5, // mov rbp, rsp
    0x48, 0x85, 0xf6, // test rsi, rsi
    0x74, 0x0c,       // jz count
    0x48, 0x89, 0xf0, // mov rax, rsi
    0x48, 0x89, 0xd6, // mov rsi, rdx
    0x31, 0xd2,       // xor edx, edx
    0xff, 0xd0,       // call rax
    0xc9, 0xc3,       // leave; ret, which tells nothing of the frame's size
    0x48, 0xff, 0xcf, // count: dec rdi
    0x75, 0xfb,       // jnz count
    0x5d, 0xc3,       // pop rbp; ret
};

enum { CODE_BYTES = sizeof machine_code, SLOT_BYTES = 32 };

// Every process that runs this has its code at the same place.
static inline char *code_space(size_t slots) {
    char *space = mmap((void *)0x200000000000, slots * SLOT_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(space != MAP_FAILED);
    return space;
}

static inline void *emit(char *space, size_t slot) {
    return memcpy(space + slot * SLOT_BYTES, machine_code, CODE_BYTES);
}

// Spends that much CPU time in `inner`, called from `outer`.
__attribute__((noipa)) void run(void *outer, void *inner, double seconds) {
    double end = read_clock(CLOCK_THREAD_CPUTIME_ID) + seconds;
    for (double left = seconds; left > 0; left = end - read_clock(CLOCK_THREAD_CPUTIME_ID))
        FOR_SECONDS(left) ((generated *)outer)(500000, inner, NULL);
}
