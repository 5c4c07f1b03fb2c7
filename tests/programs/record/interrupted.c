// Works for half a CPU second, and then waits for a signal. It makes the file `ready` in between.
// With an argument, it handles SIGINT and exits with 40 plus the number that it got.
#include "stage.h"

STAGE(work)

static volatile sig_atomic_t interrupts;

static void count(int) { interrupts++; }

int main(int argc, char **) {
    if (argc > 1)
        signal(SIGINT, count);
    for (int i = 0; i < 5; i++)
        work();
    CHECK(fopen("ready", "w"));
    while (!interrupts)
        usleep(10000);
    // Time for a second one to arrive.
    usleep(300000);
    return 40 + interrupts;
}
