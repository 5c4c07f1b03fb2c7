// Succeeds if this user may have perf events, by asking the kernel and not the library.
#include <linux/perf_event.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void) {
    struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE, .size = sizeof event,
                                    .config = PERF_COUNT_SW_TASK_CLOCK, .exclude_kernel = 1, .exclude_hv = 1};
    return prctl(PR_GET_SECCOMP) > 0 || syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) < 0;
}
