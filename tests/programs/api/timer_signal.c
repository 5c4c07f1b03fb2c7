// Prints the kernel's list of its timers, which names their signals.
#include "api.h"

WORK(work, 0.2)

int main(void) {
    work();
    FILE *timers = fopen("/proc/self/timers", "r");
    CHECK(timers);
    for (int byte; (byte = getc(timers)) != EOF;)
        putchar(byte);
}
