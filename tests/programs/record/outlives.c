// Works until nothing of the profiler's is left in it, and then checks that a thread and a child get nothing either.
// It makes "started" once it has been sampled for a while, and "clean" at the end.
#include "stage.h"
#include "usage.h"
#include <fcntl.h>

STAGE(while_recorded)

static int has_perf_event(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    int is_found = 0;
    for (char line[8192]; fgets(line, sizeof line, maps);)
        is_found |= strstr(line, "[perf_event]") != NULL;
    return fclose(maps), is_found;
}

static int has_sources(void) { return count_lines("/proc/self/timers", "ID") || has_perf_event(); }

static void *check(void *unused) {
    burn_cpu(0.02);
    CHECK(!has_sources());
    return unused;
}

static void *idle(void *unused) { return pause(), unused; }

int main(int argc, char **argv) {
    if (argc > 1)
        return check(NULL), 0;
    CHECK(has_sources());
    start_thread(idle, NULL);
    while_recorded();
    CHECK(close(creat("started", 0644)) == 0);
    alarm(60);
    while (has_sources() || count_lines("/proc/self/status", "Threads:\t2") == 0)
        burn_cpu(0.01);
    join_thread(start_thread(check, NULL));
    pid_t child = fork();
    if (child == 0)
        check(NULL), execl(argv[0], argv[0], "again", NULL), _exit(127);
    expect_exit(child, 0);
    // The recorder must see that it runs on.
    while (access("profile.pb.gz", F_OK) != 0 && access("killed", F_OK) != 0)
        usleep(10000);
    return close(creat("clean", 0644));
}
