// Replaces a handler that has SA_ONSTACK with one that calls it as a function, as crash reporters do.
#include "signals.h"
#include "alternate_stack.h"

STAGE(sampled_in_first)

static struct sigaction previous;
static stack_t stack;
static void *volatile passed_context;
static volatile int first_calls, second_calls;

static void first(int number, siginfo_t *info, void *context) {
    CHECK(number == SIGUSR1 && info->si_signo == number && context == passed_context);
    sampled_in_first();
    first_calls++;
}

static void second(int number, siginfo_t *info, void *context) {
    CHECK(second_calls++ == 0 && (!stack.ss_sp || is_within(stack, &number)));
    passed_context = context;
    previous.sa_sigaction(number, info, context);
    CHECK(first_calls == 1);
    second_calls++;
}

static void chain(void) {
    first_calls = second_calls = 0;
    struct sigaction action = {.sa_sigaction = first, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0);
    action.sa_sigaction = second;
    CHECK(sigaction(SIGUSR1, &action, &previous) == 0 && previous.sa_flags & SA_SIGINFO);
    CHECK(raise(SIGUSR1) == 0 && first_calls == 1 && second_calls == 2);
}

int main(void) {
    chain();
    stack = set_alternate_stack(1 << 16);
    chain();
    return ok();
}
