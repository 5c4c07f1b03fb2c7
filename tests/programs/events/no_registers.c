// Takes every debug register, and then asks for a breakpoint.
#include "api/api.h"
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

int main(void) {
    static long word;
    struct perf_event_attr watch = {.type = PERF_TYPE_BREAKPOINT, .size = sizeof watch, .bp_type = HW_BREAKPOINT_W,
                                    .bp_addr = (uintptr_t)&word, .bp_len = 8, .exclude_kernel = 1, .exclude_hv = 1};
    while (syscall(SYS_perf_event_open, &watch, 0, -1, -1, 0) >= 0) {}
    FAILS(profiler_start("event=malloc"), ENOSPC, "no debug register is free");
}
