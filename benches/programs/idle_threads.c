// Sleeps for three seconds beside this many idle threads. Prints the CPU time of the last two, for each second.
#include "host.h"

static void *idle(void *) {
    for (;;)
        pause();
}

static void sleep_for(double seconds) {
    FOR_SECONDS(seconds) usleep(100000);
}

int main(int, char **argv) {
    for (int i = 0; i < atoi(argv[1]); i++)
        start_thread(idle, NULL);
    sleep_for(1);
    double cpu = read_clock(CLOCK_PROCESS_CPUTIME_ID), began = now();
    sleep_for(2);
    printf("load=%f\n", (read_clock(CLOCK_PROCESS_CPUTIME_ID) - cpu) / (now() - began));
}
