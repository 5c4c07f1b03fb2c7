// Works and sleeps, and prints the CPU time that each function took.
// With the argument "wall" it prints the elapsed time, and with "work" it only works.
#include "host.h"
#include <setjmp.h>
#include <signal.h>

static clockid_t chosen;

#define PHASE(name, work)                                                      \
    __attribute__((noipa)) double name(void) {                                 \
        double began = read_clock(chosen);                                     \
        work;                                                                  \
        return read_clock(chosen) - began;                                     \
    }

PHASE(long_work, burn_for(0.6))
PHASE(burst, burn_for(0.012))
PHASE(nap, CHECK(usleep(9000) == 0))
PHASE(long_sleep, CHECK(usleep(800000) == 0))
// libc makes this call by itself, where no wrapper sees it.
PHASE(hidden_sleep, CHECK(fgetc(popen("sleep 0.5; echo", "r")) == '\n'))

static sigjmp_buf timeout;

static void give_up(int unused) { (void)unused, siglongjmp(timeout, 1); }

static void jump_out_of_a_wait(void) {
    CHECK(signal(SIGALRM, give_up) != SIG_ERR);
    if (!sigsetjmp(timeout, 1))
        for (ualarm(20000, 0);;)
            pause();
}

int main(int count, char **arguments) {
    int is_wall = count > 1 && strcmp(arguments[1], "wall") == 0;
    double bursts = 0, naps = 0;
    chosen = is_wall ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID;
    CHECK(unsetenv("LD_PRELOAD") == 0);
    jump_out_of_a_wait();
    printf("long_work %f\n", long_work());
    if (count > 1 && strcmp(arguments[1], "work") == 0)
        return 0;
    if (is_wall)
        printf("hidden_sleep %f\n", hidden_sleep());
    printf("long_sleep %f\n", long_sleep());
    for (int turn = 0; turn < 40; turn++) {
        bursts += burst();
        naps += nap();
    }
    printf("burst %f\nnap %f\n", bursts, naps);
}
