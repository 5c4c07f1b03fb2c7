// Does two equal parts of a millisecond in each frame of a 50 Hz loop. Its arguments are a scenario and the frames' offset in us.
#include "in_step.h"
#include "truth.h"
#include <fcntl.h>

static long offset_ns;
static int null;

static void compute(void) { FOR_SECONDS(0.001) burn(2000); }

// Each reading of this clock is a system call.
static void read_cpu_clock(void) {
    for (double end = read_clock(CLOCK_THREAD_CPUTIME_ID) + 0.001; read_clock(CLOCK_THREAD_CPUTIME_ID) < end;) burn(20000);
}

static void write_between(void) {
    FOR_SECONDS(0.001) {
        burn(50000);
        CHECK(write(null, "", 1) == 1);
    }
}

static void run_frames(void (*part)(void), int is_raw) {
    work[0] = work[1] = part;
    for (int frame = 0; frame < 120; frame++) {
        struct timespec when = next_frame(SLOW_FRAME_NS, offset_ns);
        CHECK(is_raw ? raw_call(SYS_clock_nanosleep, CLOCK_MONOTONIC, TIMER_ABSTIME, (long)&when, 0) == 0
                     : await_frame(SLOW_FRAME_NS, offset_ns) == 0);
        part_0();
        part_1();
    }
}

static void computing(void) { run_frames(compute, 0); }
static void calling(void) { run_frames(read_cpu_clock, 0); }
static void writing(void) { run_frames(write_between, 0); }
static void raw_waits(void) { run_frames(compute, 1); }

static void *run_masked(void *unused) {
    sigset_t all;
    sigfillset(&all);
    CHECK(pthread_sigmask(SIG_BLOCK, &all, NULL) == 0);
    return computing(), unused;
}

static void masked(void) { run_threads(1, run_masked); }

int main(int argc, char **argv) {
    const struct scenario all[] = {
        {"computing", computing}, {"calling", calling}, {"writing", writing}, {"masked", masked}, {"raw_waits", raw_waits},
    };
    CHECK(argc == 3 && (null = open("/dev/null", O_WRONLY)) >= 0);
    offset_ns = 1000 * atol(argv[2]);
    return run_scenario(all, COUNT(all), argv[1]);
}
