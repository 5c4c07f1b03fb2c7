// Jumps out of a handler whose alternate stack lies above the target, which _FORTIFY_SOURCE checks.
// flags: -D_FORTIFY_SOURCE=2
#include "signals.h"
#include <setjmp.h>

STAGE(sampled_afterwards)

enum { SIZE = 1 << 16, FILL = 0x5a };
static sigjmp_buf target;

static void jump(int) {
    stack_t stack;
    CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_flags == SS_ONSTACK);
    siglongjmp(target, 1);
}

__attribute__((noipa)) static void recover(char *memory) {
    CHECK(sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = SIZE}, NULL) == 0);
    handle(SIGUSR1, jump, SA_ONSTACK);
    if (!sigsetjmp(target, 1))
        raise(SIGUSR1);
    memset(memory, FILL, SIZE);
    sampled_afterwards();
    for (int i = 0; i < SIZE; i++)
        CHECK(((volatile char *)memory)[i] == FILL);
}

int main(void) {
    char memory[SIZE];
    recover(memory);
    return ok();
}
