// The floor: signals the main thread at RATE a second through perf, and does nothing with them.
// flags: -shared -fPIC
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void nothing(int, siginfo_t *, void *) {}

__attribute__((constructor)) static void start(void) {
    sigaction(SIGPROF, &(struct sigaction){.sa_sigaction = nothing, .sa_flags = SA_SIGINFO | SA_RESTART}, NULL);
    struct perf_event_attr event = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof event,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = 1000000000 / atoi(getenv("RATE")),
        .exclude_kernel = 1,
    };
    int fd = syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
    if (fd < 0 || fcntl(fd, F_SETOWN, getpid()) || fcntl(fd, F_SETSIG, SIGPROF) || fcntl(fd, F_SETFL, O_ASYNC))
        abort();
}
