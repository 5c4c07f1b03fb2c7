// Has itself killed if it calls perf_event_open, as systemd's filters do, then starts a thread,
// a child and a new program. A profiler cannot find out by trying.
#include "signals.h"
#include "seccomp.h"

STAGE(sampled_in_main)
STAGE(sampled_in_thread)

static void *worker(void *unused) { return sampled_in_thread(), unused; }

int main(int argc, char **argv) {
    if (argc > 1)
        return burn_cpu(0.02), 0;
    filter_system_call(SYS_perf_event_open, SECCOMP_RET_KILL_PROCESS);
    change_mask(SIG_BLOCK, only(SIGPROF));
    sampled_in_main();
    join_thread(start_thread(worker, NULL));
    pid_t child = fork();
    if (child == 0)
        burn_cpu(0.02), execl(argv[0], argv[0], "child", NULL), _exit(127);
    expect_exit(child, 0);
    return ok();
}
