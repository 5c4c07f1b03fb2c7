// Expects a forked child to keep the alternate stack, even when forked on it, and a new thread to have none.
#include "signals.h"
#include "alternate_stack.h"

STAGE(sampled_afterwards)

static stack_t stack;
static volatile pid_t child;
static volatile int calls;

static void expect_stack(int flags) {
    stack_t current;
    CHECK(sigaltstack(NULL, &current) == 0);
    CHECK(current.ss_sp == stack.ss_sp && current.ss_size == stack.ss_size && current.ss_flags == flags);
}

static void work(int number) {
    CHECK(is_within(stack, &number));
    burn_cpu(0.02);
    expect_stack(SS_ONSTACK);
    calls++;
}

static void fork_and_work(int number) {
    child = fork();
    work(number);
}

static void check_both_sides(void) {
    burn_cpu(0.02);
    expect_stack(0);
    calls = 0;
    CHECK(raise(SIGUSR1) == 0 && calls == 1);
    if (child == 0)
        _exit(0);
    expect_exit(child, 0);
}

static void *expect_none(void *unused) {
    stack_t current;
    CHECK(sigaltstack(NULL, &current) == 0 && current.ss_flags == SS_DISABLE);
    return unused;
}

static void *set_and_fork(void *unused) {
    stack = set_alternate_stack(1 << 16);
    child = fork();
    check_both_sides();
    CHECK(raise(SIGUSR2) == 0);
    check_both_sides();
    return join_thread(start_thread(expect_none, unused));
}

int main(void) {
    handle(SIGUSR1, work, SA_ONSTACK);
    handle(SIGUSR2, fork_and_work, SA_ONSTACK);
    set_and_fork(NULL);
    join_thread(start_thread(set_and_fork, NULL));
    sampled_afterwards();
    return ok();
}
