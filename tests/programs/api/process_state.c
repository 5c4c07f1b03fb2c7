// Prints what a profiler could change in a process.
#include "host.h"
#include <dirent.h>

static void print_lines(const char *path, const char *start) {
    FILE *file = fopen(path, "r");
    for (char line[256]; file && fgets(line, sizeof line, file);)
        if (strncmp(line, start, strlen(start)) == 0)
            fputs(line, stdout);
    if (file)
        fclose(file);
}

static void *print_state(void *arg) {
    const char *fields[] = {"Threads", "SigBlk", "SigIgn", "SigCgt"};
    for (size_t i = 0; i < COUNT(fields); i++)
        print_lines("/proc/thread-self/status", fields[i]);
    print_lines("/proc/self/timers", "ID");
    stack_t stack;
    CHECK(sigaltstack(NULL, &stack) == 0);
    printf("alternate stack flags %d\n", stack.ss_flags);
    return arg;
}

int main(void) {
    printf("errno %d\n", errno);
    print_state(NULL);
    join_thread(start_thread(print_state, NULL));
    DIR *descriptors = opendir("/proc/self/fd");
    for (struct dirent *entry; (entry = readdir(descriptors));)
        puts(entry->d_name);
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, "LD_PRELOAD=", 11) != 0)
            puts(*variable);
}
