// Sends itself CPUPROFILESIGNAL three times, so the second profile ends with the process.
#include "api.h"

WORK(while_off, 0.05)
WORK(first, 0.2)
WORK(second, 0.2)

int main(void) {
    while_off();
    raise(SIGUSR2);
    first();
    raise(SIGUSR2);
    while_off();
    raise(SIGUSR2);
    second();
}
