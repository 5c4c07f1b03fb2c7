// Runs a command in a sandbox that refuses perf events, as a container does.
#include "seccomp.h"

int main(int, char **argv) {
    filter_system_call(SYS_perf_event_open, SECCOMP_RET_ERRNO | EPERM);
    CHECK(execv(argv[1], argv + 1) == 0);
}
