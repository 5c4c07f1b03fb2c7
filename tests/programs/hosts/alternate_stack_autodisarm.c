// Uses SS_AUTODISARM: the alternate stack is off until its handler returns, so the handler can
// switch away from it, or set another.
#include "signals.h"
#include "alternate_stack.h"
#include <ucontext.h>

#ifndef SS_AUTODISARM
#define SS_AUTODISARM (1u << 31)
#endif

STAGE(sampled_in_handler)
STAGE(sampled_away_from_handler)

static stack_t stack, expected;
static ucontext_t in_handler, away;
static char away_stack[1 << 16];
static volatile int inner_calls;

static stack_t current(void) {
    stack_t now;
    CHECK(sigaltstack(NULL, &now) == 0);
    return now;
}

static void expect_armed(void) {
    CHECK(current().ss_sp == stack.ss_sp && current().ss_size == stack.ss_size);
    CHECK(current().ss_flags == (int)SS_AUTODISARM);
}

static void inner(int number) {
    CHECK(is_within(expected, &number));
    inner_calls++;
}

static void work_away(void) {
    expected = away.uc_stack;
    CHECK(raise(SIGUSR2) == 0);
    sampled_away_from_handler();
}

static void outer(int number) {
    CHECK(is_within(stack, &number) && current().ss_flags == SS_DISABLE);
    sampled_in_handler();

    CHECK(getcontext(&away) == 0);
    away.uc_stack = (stack_t){.ss_sp = away_stack, .ss_size = sizeof away_stack};
    away.uc_link = &in_handler;
    makecontext(&away, work_away, 0);
    CHECK(swapcontext(&in_handler, &away) == 0);
    CHECK(current().ss_flags == SS_DISABLE);

    expected = set_alternate_stack(1 << 16);
    CHECK(raise(SIGUSR2) == 0);
}

int main(void) {
    stack = set_alternate_stack(1 << 16);
    stack.ss_flags = SS_AUTODISARM;
    CHECK(sigaltstack(&stack, NULL) == 0);
    handle(SIGUSR1, outer, SA_ONSTACK);
    handle(SIGUSR2, inner, SA_ONSTACK);
    for (int round = 1; round <= 2; round++) {
        burn_cpu(0.02);
        expect_armed();
        CHECK(raise(SIGUSR1) == 0 && inner_calls == 2 * round);
        expect_armed();
    }
    return ok();
}
