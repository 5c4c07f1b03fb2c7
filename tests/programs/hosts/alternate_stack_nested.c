// Takes signals inside a handler on the alternate stack. Each lands further down that stack,
// whether it has SA_ONSTACK or not.
#include "signals.h"
#include "alternate_stack.h"

STAGE(sampled_in_innermost)

static const int numbers[] = {SIGUSR1, SIGUSR2, SIGHUP, SIGPROF, SIGALRM};
static stack_t stack;
static volatile uintptr_t lowest = UINTPTR_MAX;
static volatile size_t depth;

static void descend(int number) {
    volatile int locals[64];
    CHECK(number == numbers[depth++]);
    CHECK(is_within(stack, locals) && (uintptr_t)locals < lowest);
    lowest = (uintptr_t)locals;
    for (size_t i = 0; i < COUNT(locals); i++)
        locals[i] = number;
    burn_cpu(0.01);
    if (depth < COUNT(numbers))
        CHECK(raise(numbers[depth]) == 0);
    else
        sampled_in_innermost();
    for (size_t i = 0; i < COUNT(locals); i++)
        CHECK(locals[i] == number);
}

int main(void) {
    stack = set_alternate_stack(1 << 17);
    for (size_t i = 0; i < COUNT(numbers); i++)
        handle(numbers[i], descend, numbers[i] == SIGHUP ? 0 : SA_ONSTACK);
    CHECK(raise(numbers[0]) == 0 && depth == COUNT(numbers));
    return ok();
}
