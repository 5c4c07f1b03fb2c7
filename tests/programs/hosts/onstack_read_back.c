// Sets handlers with SA_ONSTACK, and expects every call that reports an action to give back its own.
// flags: -Wno-deprecated-declarations
#include "signals.h"
#include "alternate_stack.h"

STAGE(sampled_afterwards)

enum { LIBC_RESTORER = 0x04000000 };
static volatile int last_called;

static void first(int) { last_called = 1; }
static void second(int) { last_called = 2; }

static void expect_action(struct sigaction action, void (*handler)(int), int flags) {
    CHECK(action.sa_handler == handler && (action.sa_flags & ~LIBC_RESTORER) == flags);
    for (int number = 1; number < NSIG; number++)
        CHECK(sigismember(&action.sa_mask, number) == 0);
}

static void expect_called(int number, int which) {
    last_called = 0;
    CHECK(raise(number) == 0 && last_called == which);
}

static void read_back(int number, int flags) {
    handle(number, first, flags);
    expect_action(action_of(number), first, flags);

    struct sigaction saved, replacement = {.sa_handler = second, .sa_flags = SA_ONSTACK};
    CHECK(sigaction(number, &replacement, &saved) == 0);
    expect_action(saved, first, flags);
    expect_called(number, 2);
    CHECK(sigaction(number, &saved, NULL) == 0);
    expect_called(number, 1);

    CHECK(siginterrupt(number, 0) == 0);
    expect_action(action_of(number), first, flags | SA_RESTART);
    expect_called(number, 1);

    sighandler_t (*const setters[])(int, sighandler_t) = {signal, sysv_signal, sigset};
    for (size_t i = 0; i < COUNT(setters); i++) {
        handle(number, first, flags);
        CHECK(setters[i](number, second) == first);
        CHECK(action_of(number).sa_handler == second && !(action_of(number).sa_flags & SA_ONSTACK));
        expect_called(number, 2);
    }

    handle(number, first, flags);
    CHECK(sigset(number, SIG_HOLD) == first && sigrelse(number) == 0);
    expect_action(action_of(number), first, flags);

    handle(number, first, flags | SA_RESETHAND);
    expect_called(number, 1);
    expect_action(action_of(number), SIG_DFL, flags | SA_RESETHAND);
}

static void read_all_back(void) {
    const int numbers[] = {SIGUSR1, SIGSEGV, SIGPROF, SIGRTMAX};
    for (size_t i = 0; i < COUNT(numbers); i++) {
        read_back(numbers[i], SA_ONSTACK);
        read_back(numbers[i], SA_ONSTACK | SA_SIGINFO);
        read_back(numbers[i], SA_ONSTACK | SA_NODEFER);
    }
}

int main(void) {
    read_all_back();
    set_alternate_stack(1 << 16);
    read_all_back();
    sampled_afterwards();
    return ok();
}
