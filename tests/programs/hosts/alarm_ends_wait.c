// The host's signal decides how a wait ends, though a CPU timer came due in the same system call.
#include "signals.h"
#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/stat.h>
#include <sys/syscall.h>

STAGE(sampled_afterwards)

enum { ROUNDS = 40 };

static sem_t will_wait;
static volatile int writer = -1;

// An `open` that started again would now succeed.
static void open_other_end(int unused) { (void)unused, writer = open("fifo", O_RDWR); }

static void *send_alarms(void *unused) {
    change_mask(SIG_BLOCK, only(SIGALRM));
    for (int i = 0; i < 2 * ROUNDS; i++) {
        CHECK(sem_wait(&will_wait) == 0);
        wait_until_asleep(getpid());
        CHECK(kill(getpid(), SIGALRM) == 0);
    }
    return unused;
}

static void begin_round(void) {
    burn_cpu(0.002);
    writer = -1;
    CHECK(sem_post(&will_wait) == 0);
}

// The kernel takes long to follow the path, and then waits for a writer.
static void check_no_restart(void) {
    char name[16] = "fifo";
    CHECK(mkfifo(name, 0600) == 0);
    for (int i = 0; i < 30; i++) {
        char target[4096] = "";
        for (int j = 0; j < 2000; j++)
            memcpy(target + 2 * j, "./", 2);
        strcat(target, name);
        sprintf(name, "link%d", i);
        CHECK(symlink(target, name) == 0);
    }
    for (int i = 0; i < ROUNDS; i++) {
        begin_round();
        CHECK(open(name, O_RDONLY) == -1 && errno == EINTR && close(writer) == 0);
    }
}

static char alternate_stack[1 << 17];
static char *volatile expected_stack;

// It finds what the kernel would have given it.
static void look_around(int number, siginfo_t *info, void *context) {
    char *here = __builtin_frame_address(0);
    sigset_t *earlier = &((ucontext_t *)context)->uc_sigmask;
    CHECK(number == SIGALRM && info->si_signo == SIGALRM && info->si_pid == getpid());
    CHECK(here < expected_stack && here > expected_stack - sizeof alternate_stack);
    CHECK(is_blocked(SIGALRM) && is_blocked(SIGUSR1) && !is_blocked(SIGUSR2) && !is_blocked(SIGPROF));
    CHECK(sigismember(earlier, SIGALRM) && sigismember(earlier, SIGUSR2) && !sigismember(earlier, SIGUSR1));
    open_other_end(number);
}

// Only the call's own mask lets the signal through.
static void check_handler_runs(void) {
    static struct pollfd many[1000];
    int ends[2];
    sigset_t none;
    CHECK(pipe(ends) == 0 && sigemptyset(&none) == 0);
    for (size_t i = 0; i < COUNT(many); i++)
        many[i] = (struct pollfd){ends[0], POLLIN, 0};
    change_mask(SIG_BLOCK, only(SIGALRM));
    change_mask(SIG_BLOCK, only(SIGUSR2));
    CHECK(sigaltstack(&(stack_t){.ss_sp = alternate_stack, .ss_size = sizeof alternate_stack}, NULL) == 0);
    for (int i = 0; i < ROUNDS; i++) {
        int flags = SA_SIGINFO | SA_RESETHAND | (i % 2 ? SA_ONSTACK : 0);
        struct sigaction action = {.sa_sigaction = look_around, .sa_flags = flags, .sa_mask = only(SIGUSR1)};
        CHECK(sigaction(SIGALRM, &action, NULL) == 0);
        expected_stack = i % 2 ? alternate_stack + sizeof alternate_stack : (char *)__builtin_frame_address(0);
        begin_round();
        CHECK(ppoll(many, COUNT(many), NULL, &none) == -1 && errno == EINTR && close(writer) == 0);
        CHECK(action_of(SIGALRM).sa_handler == SIG_DFL && is_blocked(SIGALRM) && !is_blocked(SIGUSR1));
    }
}

static volatile int handled;

static void count(int unused) { (void)unused, handled++; }

// Many ticks fall into the wait, and many into the handler's return.
static void check_one_handler_a_wait(sigset_t mask) {
    handle(SIGRTMIN, count, 0);
    change_mask(SIG_BLOCK, only(SIGRTMIN));
    CHECK(sigdelset(&mask, SIGRTMIN) == 0 && raise(SIGRTMIN) == 0);
    FOR_SECONDS(0.15) {
        handled = 0;
        CHECK(raise(SIGRTMIN) == 0 && sigsuspend(&mask) == -1 && handled == 1);
    }
}

// The size of `sigsuspend`'s mask is in the place of this count.
static void check_blocked_signal_waits(void) {
    struct pollfd eight[8] = {0};
    sigset_t mask = only(SIGRTMIN);
    for (size_t i = 0; i < COUNT(eight); i++)
        eight[i].fd = -1;
    handle(SIGRTMIN + 1, count, 0);
    change_mask(SIG_BLOCK, only(SIGRTMIN + 1));
    FOR_SECONDS(0.1) {
        handled = 0;
        CHECK(raise(SIGRTMIN + 1) == 0);
        CHECK(syscall(SYS_ppoll, eight, COUNT(eight), NULL, &mask, 8) == -1 && errno == EINTR);
        CHECK(handled == 1 && is_pending(SIGRTMIN) && !is_pending(SIGRTMIN + 1));
    }
}

int main(void) {
    CHECK(sem_init(&will_wait, 0, 0) == 0);
    handle(SIGALRM, open_other_end, 0);
    pthread_t sender = start_thread(send_alarms, NULL);
    check_no_restart();
    check_handler_runs();
    join_thread(sender);
    check_one_handler_a_wait(only(SIGRTMIN));
    check_one_handler_a_wait(every_signal());
    check_blocked_signal_waits();
    sampled_afterwards();
    return ok();
}
