// A host that does what each line of its input says, and answers with a number.
#include "host.h"

#include <dirent.h>
#include <sched.h>
#include <sigprof.h>
#include <sys/syscall.h>

__attribute__((noipa)) static long spin(double seconds) {
    const struct profiler_label label = {"route", "/search"};
    uint32_t set;
    CHECK(profiler_labels_create(&label, 1, &set) == 0);
    uint32_t earlier = profiler_labels_swap(set);
    double end = read_clock(CLOCK_THREAD_CPUTIME_ID) + seconds;
    while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end)
        burn(100000);
    profiler_labels_swap(earlier);
    return 0;
}

static long count_descriptors(void) {
    DIR *folder = opendir("/proc/thread-self/fd");
    CHECK(folder);
    long count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static long take_all_descriptors(void) {
    for (int fd = 3; fd < 64; fd++)
        CHECK(dup2(0, fd) == fd);
    for (int fd = 3; fd < 1024; fd++)
        close(fd);
    return 0;
}

static void *outlive_main(void *unused) {
    CHECK(getchar() == EOF);
    printf("the last words");
    return unused;
}

// The child takes over the input, and the parent waits for it.
static long fork_and_follow(void) {
    pid_t child = fork();
    if (child == 0)
        return 0;
    expect_exit(child, 0);
    return child;
}

static long samples(void) {
    struct profiler_stats stats = {.size = sizeof stats};
    CHECK(profiler_get_stats(&stats) == 0);
    return stats.samples;
}

static long obey(const char *word, const char *rest) {
#define ON(name) if (strcmp(word, name) == 0)
    ON("pid") return getpid();
    ON("spin") return spin(atof(rest));
    ON("start") return profiler_start(rest);
    ON("stop") return profiler_stop();
    ON("samples") return samples();
    ON("descriptors") return count_descriptors();
    ON("close") return take_all_descriptors();
    ON("fork") return fork_and_follow();
    ON("system") return system(rest);
    ON("setuid") return setuid(atoi(rest));
    ON("daemon") return daemon(0, 1);
    ON("unshare") return unshare(CLONE_THREAD);
    ON("raw_exit") syscall(SYS_exit, atoi(rest));
    ON("pthread_exit") {
        start_thread(outlive_main, NULL);
        dprintf(1, "0\n");
        pthread_exit(NULL);
    }
    CHECK(!"a known word");
    return 0;
}

int main(void) {
    char line[512];
    while (fgets(line, sizeof line, stdin)) {
        char *word = strtok(line, " \n"), *rest = strtok(NULL, "\n");
        dprintf(1, "%ld\n", obey(word, rest));
    }
    return 0;
}
