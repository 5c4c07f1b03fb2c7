// sandboxed FILTER HOW PROGRAM...: runs a program under a seccomp filter, with PRELOAD as its LD_PRELOAD.
// The filter will `allow` all, `deny` perf events, `kill` for them, or kill for any `clone`.
// With `fork` the program is a grandchild, as in a container's script. With `child` it is a child, and with `exec` this process.
// With `apart`, a supervisor and the program each install the filter after the fork, as in bubblewrap.
#include "seccomp.h"
#include <fcntl.h>

static int wait_for(pid_t child) {
    int status;
    CHECK(waitpid(child, &status, 0) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int main(int argc, char **argv) {
    CHECK(argc > 3);
    const char *filter = argv[1];
    unsigned verdict = !strcmp(filter, "allow") ? SECCOMP_RET_ALLOW
                     : !strcmp(filter, "deny")  ? SECCOMP_RET_ERRNO | EPERM
                                                : SECCOMP_RET_KILL_PROCESS;
    int has_relay = !strcmp(argv[2], "fork");
    CHECK(has_relay || !getenv("PRELOAD") || setenv("LD_PRELOAD", getenv("PRELOAD"), 1) == 0);
    int is_apart = !strcmp(argv[2], "apart"), ready[2];
    pid_t supervisor = is_apart ? fork() : 0;
    if (supervisor) return wait_for(supervisor);
    CHECK(pipe2(ready, O_CLOEXEC) == 0);
    pid_t child = is_apart ? fork() : 0;
    if (strcmp(filter, "none")) filter_system_call(strcmp(filter, "clone") ? SYS_perf_event_open : SYS_clone, verdict);
    close(ready[1]);
    CHECK(read(ready[0], ready, 1) == 0);
    if (has_relay || !strcmp(argv[2], "child")) child = fork();
    if (has_relay) argv[1] = "none", argv[2] = "child";
    char **next = has_relay ? argv : argv + 3;
    CHECK(child != 0 || execv(next[0], next) == 0);
    return wait_for(child);
}
