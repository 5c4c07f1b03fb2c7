// soak PLUGIN SECONDS: starts, flushes and stops profiles at 10 kHz while other threads fork, start
// threads, change masks and load a plugin. A second round must leave no more behind than the first.
#ifdef PLUGIN
#include <stdint.h>

uint64_t plugin_run(uint64_t (*work)(uint64_t)) { return work(30000) + 1; }
#else
#include "signals.h"
#include "usage.h"
#include <dlfcn.h>
#include <malloc.h>
#include <stdatomic.h>

int profiler_start(const char *), profiler_stop(void), profiler_flush(void);

static const char *plugin_path;
static double deadline;
static atomic_long starts;

static void start(int with_timer) {
    CHECK(profiler_start(with_timer ? "file=out.prof,freq=10000,engine=timer" : "file=out.prof,freq=10000") == 0);
}

static void control(void) {
    start(++starts % 4 == 0);
    usleep(rand() % 10000);
    burn(rand() % 500000);
    CHECK(profiler_stop() == 0);
    usleep(rand() % 500);
}

// It fails whenever no profile is running.
static void flush(void) { profiler_flush(), usleep(rand() % 3000); }

static void fork_child(void) {
    // In the child, rand's lock could be held for ever.
    int rounds = rand() % 200000;
    pid_t child = fork();
    if (child == 0) {
        char name[32];
        burn(rounds);
        profiler_stop();
        snprintf(name, sizeof name, "out.prof_%d", getpid());
        unlink(name);
        _exit(0);
    }
    expect_exit(child, 0);
}

static void *brief(void *blocks_signals) {
    if (blocks_signals)
        change_mask(SIG_BLOCK, every_signal());
    return burn(rand() % 100000), NULL;
}

static void start_threads(void) { run_threads(3, brief); }

static void change_masks(void) {
    sigset_t sets[] = {every_signal(), only(SIGPROF), only(SIGSTKFLT), only(SIGHUP)}, set = sets[rand() % 4];
    change_mask(SIG_SETMASK, set);
    burn(rand() % 50000);
    CHECK(is_blocked(SIGPROF) == sigismember(&set, SIGPROF));
    CHECK(is_blocked(SIGSTKFLT) == sigismember(&set, SIGSTKFLT));
}

static void load_plugin(void) {
    void *plugin = dlopen(plugin_path, RTLD_NOW);
    CHECK(plugin);
    uint64_t (*run)(uint64_t (*)(uint64_t)) = dlsym(plugin, "plugin_run");
    CHECK(run && run(burn) == burn(30000) + 1 && dlclose(plugin) == 0);
}

static void (*const jobs[])(void) = {control, flush, fork_child, start_threads, change_masks, load_plugin};

static void *repeat_job(void *index) {
    while (now() < deadline)
        jobs[(size_t)index]();
    return NULL;
}

struct usage { long descriptors, timers, perf_events, mappings, memory_kb; };

static long count_perf_events(void) {
    FILE *file = fopen("/proc/self/maps", "r");
    long count = 0;
    for (char line[8192]; fgets(line, sizeof line, file);)
        count += strstr(line, "[perf_event]") != NULL;
    return fclose(file), count;
}

static struct usage run_round(double seconds) {
    deadline = now() + seconds;
    if (seconds > 0)
        run_threads(COUNT(jobs), repeat_job);
    struct usage usage = {count_descriptors(), count_lines("/proc/self/timers", "ID:"), count_perf_events(),
                          count_lines("/proc/self/maps", ""), resident_kb()};
    dprintf(2, "%ld starts: %ld descriptors, %ld timers, %ld perf events, %ld mappings, %ld KB\n", starts,
            usage.descriptors, usage.timers, usage.perf_events, usage.mappings, usage.memory_kb);
    return usage;
}

int main(int, char **argv) {
    plugin_path = argv[1];
    // Otherwise malloc adds mappings of its own whenever threads collide.
    mallopt(M_ARENA_MAX, 1);
    struct usage idle = run_round(0), warm = run_round(1.5), last = run_round(atof(argv[2]));
    CHECK(last.descriptors == idle.descriptors && last.timers == 0 && last.perf_events == 0);
    // Room for a few more threads at once, but not for something in each of hundreds of starts.
    CHECK(last.mappings <= warm.mappings + 16 && last.memory_kb <= warm.memory_kb + 1024);

    start(0);
    burn_cpu(0.1);
    CHECK(profiler_stop() == 0);
    return ok();
}
#endif
