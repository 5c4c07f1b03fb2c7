// Seccomp filters for the test programs.
#pragma once
#include "host.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

// `flags` are those of seccomp(2).
static inline void install_filter(struct sock_filter *rules, unsigned short count, unsigned flags) {
    struct sock_fprog program = {count, rules};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(flags ? syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program) == 0
                : prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

// Answers one system call with a verdict, and allows the others.
static inline void filter_system_call_with(int number, unsigned verdict, unsigned flags) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, verdict),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    install_filter(rules, COUNT(rules), flags);
}

static inline void filter_system_call(int number, unsigned verdict) {
    filter_system_call_with(number, verdict, 0);
}

// Any system call but write and exit_group then kills the process.
static inline void allow_only_write_and_exit(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    install_filter(rules, COUNT(rules), 0);
}
