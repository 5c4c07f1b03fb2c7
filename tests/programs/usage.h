// What this process holds, for tests that look for leaks.
#pragma once
#include "host.h"
#include <dirent.h>

// The lines that begin with `prefix`, or 0 if the kernel has no such file.
static inline long count_lines(const char *path, const char *prefix) {
    FILE *file = fopen(path, "r");
    long count = 0;
    for (char line[8192]; file && fgets(line, sizeof line, file);)
        count += strncmp(line, prefix, strlen(prefix)) == 0;
    CHECK(!file || fclose(file) == 0);
    return count;
}

static inline long count_descriptors(void) {
    DIR *folder = opendir("/proc/thread-self/fd");
    CHECK(folder);
    long count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static inline long resident_kb(void) {
    FILE *file = fopen("/proc/self/statm", "r");
    long pages;
    CHECK(file && fscanf(file, "%*d %ld", &pages) == 1 && fclose(file) == 0);
    return pages * (sysconf(_SC_PAGESIZE) / 1024);
}
