// Calls `outermost` in the library ./work.so, on two threads. An argument is a shell command to run between loading and calling.
#include "host.h"
#include <dlfcn.h>

static void (*outermost)(void);

__attribute__((noipa)) static void *caller(void *unused) {
    outermost();
    return unused;
}

int main(int argc, char **argv) {
    CHECK((outermost = dlsym(dlopen("./work.so", RTLD_NOW), "outermost")));
    CHECK(argc < 2 || (unsetenv("LD_PRELOAD") == 0 && system(argv[1]) == 0));
    run_threads(2, caller);
    return ok();
}
