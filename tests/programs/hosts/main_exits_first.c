// The main thread ends by pthread_exit, after which /proc/self shows little. The process must end
// with its last thread, and a library that is loaded late must still be named.
#include "stage.h"
#ifdef PLUGIN
STAGE(sampled_in_late_plugin)
#else
#include <dlfcn.h>

STAGE(sampled_after_main)

static pthread_t main_thread;

static void *last(void *path) {
    sampled_after_main();
    void (*work)(void) = dlsym(dlopen(path, RTLD_NOW), "sampled_in_late_plugin");
    CHECK(work);
    work();
    return ok(), NULL;
}

static void *outlive_main(void *path) {
    join_thread(main_thread);
    return start_thread(last, path), NULL;
}

int main(int, char **argv) {
    main_thread = pthread_self();
    start_thread(outlive_main, argv[1]);
    pthread_exit(NULL);
}
#endif
