// A loop with no unwind tables, whose caller chooses what an unwinder finds in their place.
#pragma once
#include "host.h"

// Spins with `rbp` in the frame pointer and `count` words, at least one, on top of its stack.
void spin_without_tables(uint64_t rounds, uintptr_t rbp, const uintptr_t *words, size_t count);
__asm__(".pushsection .text\n"
        ".type spin_without_tables, @function\n"
        "spin_without_tables:\n"
        "    push %rbp\n"
        "    mov %rsp, %r8\n"
        "    mov %rsi, %rbp\n"
        "1:  push -8(%rdx,%rcx,8)\n"
        "    dec %rcx\n"
        "    jnz 1b\n"
        "2:  dec %rdi\n"
        "    jnz 2b\n"
        "    mov %r8, %rsp\n"
        "    pop %rbp\n"
        "    ret\n"
        ".size spin_without_tables, . - spin_without_tables\n"
        ".popsection");
