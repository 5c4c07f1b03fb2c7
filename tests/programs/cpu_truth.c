// Splits about a second of CPU time between two functions, in ways that mislead samplers.
#include "truth.h"
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

// Counts CPU time, so that a loaded machine gives no fewer samples.
static int needs_more(void) { return spent_ns[0] + spent_ns[1] < 1000000000; }

static void long_work(void) { burn_about(3000000); }
static void short_work(void) { burn_about(1000000); }
static void tiny_work(void) { burn_about(120000); }

static void *repeat_part(void *index) {
    while (needs_more()) index ? part_1() : part_0();
    return NULL;
}

static void *part_1_once(void *unused) {
    part_1();
    return unused;
}

static void read_random_bytes(void) {
    static char buffer[1 << 20];
    int fd = open("/dev/urandom", O_RDONLY);
    CHECK(read(fd, buffer, sizeof buffer) > 0);
    close(fd);
}

static void one_thread(void) {
    work[0] = long_work, work[1] = short_work;
    while (needs_more()) part_0(), part_1();
}

static void four_threads(void) {
    work[0] = work[1] = short_work;
    run_threads(4, repeat_part);
}

// Half the work is on threads that live for less than one sampling period.
static void short_threads(void) {
    work[0] = work[1] = tiny_work;
    while (needs_more()) part_0(), join_thread(start_thread(part_1_once, NULL));
}

static void *part_1_if_asked(void *is_asked) {
    if (is_asked) part_1();
    return NULL;
}

// The threads that work start like the many before them, which ended at once.
static void rare_long_threads(void) {
    work[0] = work[1] = long_work;
    for (long i = 1; needs_more(); i++) {
        if (i % 50 == 0) part_0();
        join_thread(start_thread(part_1_if_asked, (void *)(long)(i % 50 == 0)));
    }
}

// One part runs almost entirely in the kernel.
static void system_calls(void) {
    work[0] = short_work, work[1] = read_random_bytes;
    while (needs_more()) part_0(), part_1();
}

// A lightly loaded server: each burst of work is far shorter than a kernel tick.
static void bursts(void) {
    work[0] = work[1] = tiny_work;
    while (needs_more()) part_0(), part_1(), usleep(500);
}

static void touch_new_pages(void) {
    size_t size = (500 + rand() % 1000) * 4096;
    volatile char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED);
    for (size_t i = 0; i < size; i += 4096)
        pages[i] = 1;
    CHECK(munmap((void *)pages, size) == 0);
}

// One part is in the kernel with hardly a system call.
static void page_faults(void) {
    work[0] = short_work, work[1] = touch_new_pages;
    while (needs_more()) part_0(), part_1();
}

static void copy_block(void) {
    static char block[2][1 << 21];
    for (int i = rand() % 8; i >= 0; i--)
        for (size_t at = 0; at < sizeof *block; at += 1 << 17)
            __asm__ volatile("" : : "r"(memcpy(block[i % 2] + at, block[1 - i % 2] + at, 1 << 17)) : "memory");
}

// On x86-64 one part is a repeated string instruction, where an interrupt can look like a page fault.
static void copying(void) {
    work[0] = short_work, work[1] = copy_block;
    while (needs_more()) part_0(), part_1();
}

static void *repeat_masked(void *index) {
    sigset_t all;
    sigfillset(&all);
    CHECK(!index || pthread_sigmask(SIG_BLOCK, &all, NULL) == 0);
    return repeat_part(index);
}

static void masked_threads(void) {
    work[0] = work[1] = short_work;
    run_threads(2, repeat_masked);
}

static void *repeat_masked_past_libc(void *index) {
    CHECK(!index || syscall(SYS_rt_sigprocmask, SIG_BLOCK, &(uint64_t){~0ull}, NULL, 8) == 0);
    return repeat_part(index);
}

// No signal can reach the thread that runs part_1.
static void unreachable_thread(void) {
    work[0] = work[1] = short_work;
    run_threads(2, repeat_masked_past_libc);
}

int main(int, char **argv) {
    const struct scenario all[] = {
        {"one_thread", one_thread},     {"four_threads", four_threads}, {"short_threads", short_threads},
        {"system_calls", system_calls}, {"bursts", bursts},             {"page_faults", page_faults},
        {"masked_threads", masked_threads}, {"unreachable_thread", unreachable_thread},
        {"rare_long_threads", rare_long_threads}, {"copying", copying},
    };
    return run_scenario(all, COUNT(all), argv[1]);
}
