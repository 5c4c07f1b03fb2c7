// A MOCK of Intel PT, to preload into sigprof. It shows nothing about real hardware or the kernel's PT driver.
//
// It makes up the PMU's files in sysfs, and opens a page-fault event in place of each PT event. So the kernel still
// decides when and on which thread a "trace" is on. When the event is turned off, each step that it saw (see
// mock_steps.h) becomes a few packets in the AUX ring. Breakpoints and all other events are real.
//
// The files traced.TID and moved.TID appear when a thread's trace is on, and when its breakpoint has been moved.
// MOCK_PMU may hold "no-groups" and "no-moves", as in old kernels, "short-of-memory" and "busy".
// flags: -shared -fPIC
#define _GNU_SOURCE
#include "mock_steps.h"
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
#define FOLDER "/sys/bus/event_source/devices/intel_pt/"
enum { PT_TYPE = 77, PAGE = 4096, FAULT_RING_BYTES = 16 * PAGE, TIME_ZERO = 1000 };

static const char *const FILES[][2] = {
    {"type", "77"}, {"tsc_art_ratio", "176:2"}, {"max_nonturbo_ratio", "21"},
    {"caps/mtc", "1"}, {"caps/mtc_periods", "249"}, {"caps/psb_cyc", "1"},
    {"caps/psb_periods", "3f"}, {"caps/cycle_thresholds", "3fff"},
    {"format/pt", "config:0"}, {"format/cyc", "config:1"}, {"format/mtc", "config:9"},
    {"format/tsc", "config:10"}, {"format/noretcomp", "config:11"}, {"format/branch", "config:13"},
    {"format/mtc_period", "config:14-17"}, {"format/cyc_thresh", "config:19-22"}, {"format/psb_period", "config:24-27"},
};

static struct event {
    int tid, is_trace, is_led, leads;
    struct perf_event_mmap_page *faults, *page;
    unsigned char *aux;
} events[4096];
static char quirks[256];

__attribute__((constructor)) static void keep_out_of_the_command(void) {
    snprintf(quirks, sizeof quirks, "%s", getenv("MOCK_PMU") ?: "");
    unsetenv("LD_PRELOAD");
}

static int fail(int error) {
    errno = error;
    return -1;
}

int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    if (strncmp(path, FOLDER, strlen(FOLDER))) return REAL(open64)(path, flags, va_arg(rest, int));
    for (size_t i = 0; i < sizeof FILES / sizeof *FILES; i++) {
        if (strcmp(path + strlen(FOLDER), FILES[i][0])) continue;
        int file = memfd_create("mock", MFD_CLOEXEC);
        dprintf(file, "%s\n", FILES[i][1]);
        lseek(file, 0, SEEK_SET);
        return file;
    }
    return fail(ENOENT);
}

static long open_event(struct perf_event_attr attributes, int tid, int cpu, int leader, long flags) {
    int is_trace = attributes.type == PT_TYPE;
    if (is_trace) {
        assert(attributes.exclude_kernel && !attributes.use_clockid && !attributes.inherit && cpu == -1);
        if (strstr(quirks, "busy") || (leader != -1 && strstr(quirks, "no-groups"))) return fail(EBUSY);
        attributes.type = PERF_TYPE_SOFTWARE;
        attributes.config = PERF_COUNT_SW_PAGE_FAULTS;
        attributes.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
    }
    long file = REAL(syscall)(SYS_perf_event_open, &attributes, tid, cpu, leader, flags);
    if (file < 0) return file;
    events[file] = (struct event){.tid = tid, .is_trace = is_trace, .is_led = leader != -1};
    if (leader != -1) events[leader].leads = 1;
    if (is_trace) {
        events[file].faults = REAL(mmap64)(0, PAGE + FAULT_RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        assert(events[file].faults != MAP_FAILED);
    }
    return file;
}

long syscall(long number, ...) {
    va_list rest;
    va_start(rest, number);
    long a[6];
    for (int i = 0; i < 6; i++) a[i] = va_arg(rest, long);
    if (number == SYS_perf_event_open) return open_event(*(struct perf_event_attr *)a[0], a[1], a[2], a[3], a[4]);
    return REAL(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

int close(int file) {
    if (file < 0) return fail(EBADF);
    if (events[file].is_trace) munmap(events[file].faults, PAGE + FAULT_RING_BYTES);
    events[file] = (struct event){0};
    return REAL(close)(file);
}

void *mmap64(void *address, size_t bytes, int access, int flags, int file, off64_t offset) {
    if (file < 0 || !events[file].is_trace) return REAL(mmap64)(address, bytes, access, flags, file, offset);
    struct event *event = &events[file];
    if (offset && bytes > 64 << 10 && strstr(quirks, "short-of-memory")) return fail(EPERM), MAP_FAILED;
    void *memory = REAL(mmap64)(0, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert(flags & MAP_SHARED);
    if (offset == 0) {
        event->page = memory;
        // Two ticks to a nanosecond.
        *event->page = (struct perf_event_mmap_page){
            .cap_user_time_zero = 1, .time_shift = 10, .time_mult = 512, .time_zero = TIME_ZERO, .data_size = bytes - PAGE};
    } else {
        assert(access == PROT_READ && (bytes & (bytes - 1)) == 0 && offset >= PAGE + event->page->data_size);
        assert(event->page->aux_offset == offset && event->page->aux_size == bytes);
        event->aux = memory;
    }
    return memory;
}

static void put(struct event *event, uint64_t value, int bytes) {
    for (; bytes--; value >>= 8) {
        event->aux[event->page->aux_head] = value;
        event->page->aux_head = (event->page->aux_head + 1) % event->page->aux_size;
    }
}

static void write_packets(struct event *event) {
    struct { struct perf_event_header head; uint64_t ip, time, address; } *fault;
    struct perf_event_mmap_page *ring = event->faults;
    for (; ring->data_tail < ring->data_head; ring->data_tail += fault->head.size) {
        assert(ring->data_head < FAULT_RING_BYTES);
        fault = (void *)((char *)ring + PAGE + ring->data_tail);
        if (fault->head.type != PERF_RECORD_SAMPLE || fault->address - STEP_REGION >= STEP_REGION_BYTES) continue;
        for (int i = 0; i < 8; i++) put(event, 0x8202, 2);                  // PSB
        put(event, 0x19 | (fault->time - TIME_ZERO) * 2 << 8, 8);           // TSC
        put(event, 0x2302, 2);                                              // PSBEND
        put(event, 0x0199, 2);                                              // MODE.Exec, 64-bit
        put(event, 0x71 | fault->ip << 8, 7);                               // TIP.PGE
        put(event, 0x06, 1);                                                // TNT: the compressed return
        put(event, 0x7d | (fault->ip + STEP_BYTES) << 8, 7);                // FUP
        put(event, 0x01, 1);                                                // TIP.PGD
    }
}

static void announce(const char *what, int tid) {
    char name[32];
    snprintf(name, sizeof name, "%s.%d", what, tid);
    close(creat(name, 0666));
}

int ioctl(int file, unsigned long request, ...) {
    va_list rest;
    va_start(rest, request);
    struct event *event = &events[file];
    if (request == PERF_EVENT_IOC_MODIFY_ATTRIBUTES && strstr(quirks, "no-moves")) return fail(ENOTTY);
    int result = REAL(ioctl)(file, request, va_arg(rest, void *));
    if (result != 0) return result;
    if (request == PERF_EVENT_IOC_ENABLE && event->is_trace) assert(event->aux);
    if (request == PERF_EVENT_IOC_ENABLE && event->is_trace && !event->is_led) announce("traced", event->tid);
    if (request == PERF_EVENT_IOC_REFRESH && event->leads) announce("traced", event->tid);
    if (request == PERF_EVENT_IOC_MODIFY_ATTRIBUTES) announce("moved", event->tid);
    if (request == PERF_EVENT_IOC_DISABLE && event->is_trace) write_packets(event);
    return 0;
}
