// Asks the kernel for the size of the alternate stack, and sets one of its own that is just as large.
#include "stage.h"
#include <sys/syscall.h>

STAGE(sampled_afterwards)

enum { PAGE = 4096 };

static _Alignas(PAGE) long memory[1 << 17];

int main(void) {
    stack_t stack;
    burn_cpu(0.02);
    CHECK(syscall(SYS_sigaltstack, NULL, &stack) == 0);
    stack = (stack_t){.ss_sp = memory, .ss_size = stack.ss_size ? stack.ss_size : 1 << 16};
    for (size_t i = 0; i < COUNT(memory); i++)
        memory[i] = PAGE;
    CHECK(syscall(SYS_sigaltstack, &stack, NULL) == 0);
    sampled_afterwards();
    for (size_t i = stack.ss_size / sizeof *memory + 1; i < COUNT(memory); i++)
        CHECK(memory[i] == PAGE);
    CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_sp == memory);
    return ok();
}
