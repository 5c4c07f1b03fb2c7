// A host that handles SIGNAL. Its handler must run where and how the kernel would run it.
#include "signals.h"
#include "alternate_stack.h"

STAGE(sampled_afterwards)

static volatile int calls, was_blocked, masked_other, value;
static char *volatile frame;
static int pipe_ends[2];

static void observe(int number) {
    calls++, frame = __builtin_frame_address(0);
    was_blocked = is_blocked(number), masked_other = is_blocked(SIGUSR1);
}

static void take_value(int number, siginfo_t *info, void *context) {
    CHECK(info->si_signo == number && info->si_code == SI_QUEUE && context);
    value = info->si_value.sival_int;
}

static void raise_once(void) {
    int before = calls;
    burn_cpu(0.01);
    CHECK(raise(SIGNAL) == 0 && calls == before + 1 && !is_blocked(SIGNAL));
}

static int ran_just_below(char *caller) { return frame < caller && frame > caller - (1 << 16); }

static void check_stacks(void) {
    handle(SIGNAL, observe, 0);
    raise_once();
    CHECK(ran_just_below(__builtin_frame_address(0)));
    stack_t stack = set_alternate_stack(1 << 16);
    raise_once();
    CHECK(ran_just_below(__builtin_frame_address(0)));
    handle(SIGNAL, observe, SA_ONSTACK);
    raise_once();
    CHECK(is_within(stack, frame));
    CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
}

static void check_flags(void) {
    handle(SIGNAL, observe, 0);
    raise_once();
    CHECK(was_blocked && !masked_other);
    handle(SIGNAL, observe, SA_NODEFER);
    raise_once();
    CHECK(!was_blocked);
    handle_blocking_all(SIGNAL, observe, SA_NODEFER | SA_RESETHAND);
    raise_once();
    CHECK(was_blocked && masked_other && action_of(SIGNAL).sa_handler == SIG_DFL);
    struct sigaction with_info = {.sa_sigaction = take_value, .sa_flags = SA_SIGINFO};
    CHECK(sigaction(SIGNAL, &with_info, NULL) == 0);
    CHECK(sigqueue(getpid(), SIGNAL, (union sigval){.sival_int = 42}) == 0 && value == 42);
}

static void *interrupt_then_write(void *reader) {
    int before = calls;
    wait_until_asleep(getpid());
    CHECK(pthread_kill((pthread_t)reader, SIGNAL) == 0);
    while (calls == before)
        usleep(1000);
    CHECK(write(pipe_ends[1], "x", 1) == 1);
    return NULL;
}

static ssize_t interrupted_read(int flags) {
    char byte;
    CHECK(pipe(pipe_ends) == 0);
    handle(SIGNAL, observe, flags);
    pthread_t thread = start_thread(interrupt_then_write, (void *)pthread_self());
    ssize_t result = read(pipe_ends[0], &byte, 1);
    CHECK(result == 1 || errno == EINTR);
    join_thread(thread);
    return result;
}

static void check_default_kills(void) {
    handle(SIGNAL, SIG_DFL, 0);
    pid_t child = fork();
    if (child == 0)
        burn_cpu(0.02), kill(getpid(), SIGNAL), _exit(0);
    expect_killed(child, SIGNAL);
}

int main(void) {
    check_default_kills();
    check_stacks();
    check_flags();
    CHECK(interrupted_read(SA_RESTART) == 1);
    CHECK(interrupted_read(0) == -1);
    int before = calls;
    sampled_afterwards();
    CHECK(calls == before);
    return ok();
}
