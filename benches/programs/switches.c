// Prints the CPU time, in nanoseconds, of the calls that a host makes all the time, and of a system call.
#include "api/api.h"
#include <sys/syscall.h>

#define MEASURE(name, times, work)                                             \
    do {                                                                       \
        double start = read_clock(CLOCK_THREAD_CPUTIME_ID);                    \
        for (int i = 0; i < (times); i++)                                      \
            work;                                                              \
        printf(name "=%f\n", (read_clock(CLOCK_THREAD_CPUTIME_ID) - start) * 1e9 / (times)); \
    } while (0)

int main(void) {
    uint32_t sets[2];
    struct profiler_guest *guest;
    SUCCEEDS(profiler_start("switches.pb.gz"));
    SUCCEEDS(profiler_guest_create("guest.prof", &guest));
    for (int i = 0; i < 2; i++)
        SUCCEEDS(profiler_labels_create(&(struct profiler_label){"route", i ? "/a" : "/b"}, 1, &sets[i]));
    MEASURE("labels", 20000000, profiler_labels_swap(sets[i & 1]));
    MEASURE("guest", 10000000, CHECK(profiler_guest_enter(guest) == 0 && profiler_guest_leave(guest) == 0));
    MEASURE("system_call", 1000000, syscall(SYS_getppid));
}
