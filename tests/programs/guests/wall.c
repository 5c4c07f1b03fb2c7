// Waits and works inside a profile of wall time, and outside it. It prints the time of the
// two parts inside, and how many waits ended early.
#include "guests.h"
#include <poll.h>

static int interruptions;

static void nap(double seconds) {
    FOR_SECONDS(seconds) interruptions += poll(NULL, 0, 50) != 0;
}

__attribute__((noipa)) void waits_inside(void) { nap(0.3); __asm__ volatile(""); }
__attribute__((noipa)) void waits_outside(void) { nap(0.1); __asm__ volatile(""); }
WORK(works_inside, 0.15)

static int count_threads(void) {
    FILE *status = fopen("/proc/self/status", "r");
    int count = 0;
    for (char line[256]; fgets(line, sizeof line, status);)
        sscanf(line, "Threads: %d", &count);
    fclose(status);
    return count;
}

int main(int, char **arguments) {
    struct profiler_guest *guest;
    if (profiler_guest_create(arguments[1], &guest) != 0)
        return puts(profiler_last_error()), 0;
    double times[3];
    INSIDE(guest) {
        times[0] = now();
        waits_inside();
        times[1] = now();
        works_inside();
        times[2] = now();
    }
    waits_outside();
    SUCCEEDS(profiler_guest_destroy(guest));
    while (count_threads() > 1)
        usleep(1000);
    printf("%f %f %d\n", times[1] - times[0], times[2] - times[1], interruptions);
}
