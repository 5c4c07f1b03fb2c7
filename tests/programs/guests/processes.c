// Forks inside a profile, and then runs another program from inside it.
#include "guests.h"

WORK(in_parent, 0.1)
WORK(in_child, 0.2)

int main(void) {
    struct profiler_guest *guest = create("guest.prof", "freq=2000");
    INSIDE(guest) {
        in_parent();
        pid_t child = fork();
        if (child == 0) {
            in_child();
            _exit(0);
        }
        expect_exit(child, 0);
        printf("%d\n", child);
        fflush(stdout);
        in_parent();
        execl("/bin/sh", "sh", "-c", "i=0; while [ $i -lt 5000 ]; do i=$((i + 1)); done", NULL);
    }
    return 1;
}
