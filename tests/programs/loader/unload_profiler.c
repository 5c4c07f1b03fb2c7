// Loads the profiler, starts it and closes it, with a thread that ends and a fork that comes later.
#include "stage.h"
#include <dlfcn.h>

STAGE(before_dlclose)
STAGE(after_dlclose)

static void *start_and_close(void *options) {
    void *library = dlopen("./libsigprof.so", RTLD_NOW);
    CHECK(library);
    int (*start)(const char *) = dlsym(library, "profiler_start");
    CHECK(start && start(options) == 0);
    before_dlclose();
    CHECK(dlclose(library) == 0);
    return NULL;
}

int main(int, char **argv) {
    join_thread(start_thread(start_and_close, argv[1]));
    after_dlclose();
    pid_t child = fork();
    if (child == 0)
        exit(0);
    expect_exit(child, 0);
}
