// Enters and leaves where any system call but write and exit is fatal.
#include "guests.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

int main(void) {
    struct profiler_guest *cpu = create("cpu.prof", "interval=3600s,engine=timer");
    struct profiler_guest *wall = create("wall.prof", "interval=3600s,engine=timer,event=wall");
    INSIDE(wall) {}
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT(rules), rules}) == 0);
    for (int i = 0; i < 100; i++) {
        INSIDE(cpu) {}
        INSIDE(wall) {}
    }
    syscall(SYS_exit_group, ok());
}
