// Makes the disk of its profiles hang, and ends that only once it has done all sorts of work. A stall is for ever.
#include "stage.h"
#include <fcntl.h>
#include <sigprof.h>

STAGE(in_guest)
STAGE(while_hung)

int main(int argc, char **argv) {
    if (argc > 1) {
        for (int i = 0; i < 5; i++)
            while_hung();
        return unlink("hang");
    }
    struct profiler_guest *guest;
    CHECK(profiler_guest_create("disk/guest.prof,freq=1000", &guest) == 0);
    CHECK(close(creat("hang", 0644)) == 0);
    for (int i = 0; i < 5; i++) {
        CHECK(profiler_guest_enter(guest) == 0);
        in_guest();
        profiler_guest_leave(guest);
    }
    struct profiler_stats stats = {.size = sizeof stats};
    CHECK(profiler_get_stats(&stats) == 0 && stats.samples > 0 && dup2(1, 9) == 9);
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0)
        for (burn_cpu(0.5);;)
            CHECK(close(creat("child_has_worked", 0644)) == 0 && pause());
    while (access("child_has_worked", F_OK) != 0)
        usleep(10000);
    CHECK(kill(child, SIGKILL) == 0);
    CHECK(system("exec \"./host\" again") == 0);
    CHECK(profiler_guest_destroy(guest) == 0);
    return ok();
}
