// Has one thread, and keeps checking that while its profile is saved several times.
#include "stage.h"
#include <sys/stat.h>

int main(void) {
    while (read_clock(CLOCK_PROCESS_CPUTIME_ID) < 0.9)
        for (int i = 0; i < 1000; i++) {
            struct stat tasks;
            CHECK(stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink == 3);
            burn(2000);
        }
    return ok();
}
