// flags: -rdynamic
// Prints the two innermost functions that each call of stacktrace.h finds, one trace a line.
#include "host.h"
#include <dlfcn.h>
#include <gperftools/stacktrace.h>

static void *frames[2];

static void print(int depth) {
    CHECK(depth == 2);
    for (void *frame : frames) {
        Dl_info info;
        CHECK(dladdr(static_cast<char *>(frame) - 1, &info) && info.dli_sname);
        printf("%s ", info.dli_sname);
    }
    puts("");
}

extern "C" __attribute__((noipa)) void inner() {
    int sizes[] = {7, 7, 7};
    print(GetStackTrace(frames, 2, 0));
    print(GetStackTraceWithContext(frames, 2, 1, nullptr));
    print(GetStackFrames(frames, sizes, 2, 0));
    print(GetStackFramesWithContext(frames, sizes, 2, 1, nullptr));
    CHECK(sizes[0] == 0 && sizes[1] == 0 && sizes[2] == 7);
}

extern "C" __attribute__((noipa)) void outer() {
    inner();
    __asm__ volatile("");
}

int main() {
    outer();
    return 0;
}
