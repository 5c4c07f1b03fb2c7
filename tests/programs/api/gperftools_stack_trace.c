// flags: -rdynamic
// Prints the functions that ProfilerGetStackTrace finds, one trace a line.
#include "host.h"
#include <dlfcn.h>
#include <gperftools/profiler.h>

__attribute__((noipa)) void inner(int max_depth, int skip) {
    void *frames[8] = {0};
    int depth = ProfilerGetStackTrace(frames, max_depth, skip, NULL);
    CHECK(depth == max_depth && frames[max_depth] == NULL);
    for (int i = 0; i < depth; i++) {
        Dl_info info;
        CHECK(dladdr((char *)frames[i] - 1, &info) && info.dli_sname);
        printf("%s ", info.dli_sname);
    }
    puts("");
}

__attribute__((noipa)) void outer(int max_depth, int skip) {
    inner(max_depth, skip);
    __asm__ volatile("");
}

int main(void) {
    outer(3, 0);
    outer(2, 1);
    outer(0, 0);
    CHECK(ProfilerGetStackTrace(NULL, 8, 0, NULL) == 0);
}
