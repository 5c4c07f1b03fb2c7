// Enters and leaves where any system call but write and exit is fatal.
#include "guests.h"
#include "seccomp.h"

int main(void) {
    struct profiler_guest *cpu = create("cpu.prof", "interval=3600s,engine=timer");
    struct profiler_guest *wall = create("wall.prof", "interval=3600s,engine=timer,event=wall");
    INSIDE(wall) {}
    allow_only_write_and_exit();
    for (int i = 0; i < 100; i++) {
        INSIDE(cpu) {}
        INSIDE(wall) {}
    }
    syscall(SYS_exit_group, ok());
}
