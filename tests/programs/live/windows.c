// Programs for a delay, a duration and rotation. The first argument chooses one, and the second is its options.
#include "api/api.h"
#include "usage.h"
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

WORK(early, 0.05)
WORK(middle, 0.05)
WORK(late, 0.05)
WORK(in_child, 0.35)

static void wait_for_file(const char *name) {
    while (access(name, F_OK) != 0)
        usleep(2000);
}

static void *work(void *) { return burn_cpu(0.5), NULL; }

// Prints its CPU time.
static void busy(void) {
    run_threads(2, work);
    SUCCEEDS(profiler_stop());
    printf("%f\n", read_clock(CLOCK_PROCESS_CPUTIME_ID));
}

// The delay and the duration are a second each.
static void stages(void) {
    double start = now();
    early();
    int is_on_time = now() < start + 0.9;
    usleep(1100000 - (is_on_time ? (now() - start) * 1e6 : 0));
    middle();
    int is_hidden = access("out.prof", F_OK) != 0;
    is_on_time &= now() < start + 1.9;
    CHECK(is_hidden || !is_on_time);
    wait_for_file("out.prof");
    late();
    CHECK(!stats_now().running);
    SUCCEEDS(profiler_stop());
    FAILS(profiler_stop(), ESRCH, "no profile");
    SUCCEEDS(profiler_start("again.prof"));
    puts(is_on_time ? "on time" : "late");
}

// Puts a file of its own in the place of a finished window, and sleeps through the next few.
static void idle(void) {
    wait_for_file("w-2.prof");
    CHECK(write(creat("mine", 0644), "mine", 4) == 4 && rename("mine", "w-2.prof") == 0);
    wait_for_file("w-7.prof");
}

static void family(void) {
    pid_t child = fork();
    if (child == 0)
        return in_child();
    expect_exit(child, 0);
    middle();
    printf("%d\n", child);
    fflush(stdout);
    execl("/bin/true", "true", NULL);
}

// Six windows have a failed `exec`, and then six have no room.
static void troubled(void) {
    FOR_SECONDS(0.6) execl("/no/such/program", "", NULL), burn_cpu(0.01);
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){0}) == 0);
    usleep(600000);
}

static void raw_exit(void) { syscall(SYS_exit, 7); }

__attribute__((noipa)) static void descend(unsigned path, int depth) {
    if (depth == 0)
        burn(20000);
    else if (path & 1)
        descend(path >> 1, depth - 1), burn(1);
    else
        descend(path >> 1, depth - 1);
    __asm__ volatile("");
}

// Ever new stacks, under labels. Prints the growth of its memory over the later half, and its lowest free descriptor.
static void soak(void) {
    long resident[2];
    for (int half = 0; half < 2; half++) {
        for (double end = read_clock(CLOCK_THREAD_CPUTIME_ID) + 1; read_clock(CLOCK_THREAD_CPUTIME_ID) < end;)
            for (int i = 0; i < 50; i++) {
                uint32_t set;
                SUCCEEDS(profiler_labels_create(&(struct profiler_label){"route", i % 2 ? "a" : "b"}, 1, &set));
                profiler_labels_swap(set);
                descend(rand(), 30);
            }
        resident[half] = resident_kb();
    }
    printf("%ld %d\n", resident[1] > resident[0] ? resident[1] - resident[0] : 0, dup(0));
}

static void save_snapshot(const char *name) {
    void *bytes;
    size_t size;
    SUCCEEDS(profiler_snapshot(&bytes, &size));
    CHECK(write(creat(name, 0644), bytes, size) == (ssize_t)size);
    free(bytes);
}

static void snapshots(void) {
    early();
    save_snapshot("first.copy");
    closefrom(3);
    late();
    SUCCEEDS(profiler_stop());
    save_snapshot("last.copy");
    FAILS(profiler_snapshot(NULL, NULL), EINVAL, "is NULL");
}

int main(int, char **arguments) {
    const struct { const char *name; void (*run)(void); } programs[] = {
        {"busy", busy}, {"stages", stages}, {"idle", idle}, {"family", family},
        {"troubled", troubled}, {"raw_exit", raw_exit}, {"soak", soak}, {"snapshots", snapshots}};
    FAILS(profiler_snapshot(&(void *){0}, &(size_t){0}), ESRCH, "no profile");
    SUCCEEDS(profiler_start(arguments[2]));
    for (size_t i = 0; i < COUNT(programs); i++)
        if (strcmp(programs[i].name, arguments[1]) == 0)
            return programs[i].run(), 0;
    return 1;
}
