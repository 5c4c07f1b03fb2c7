// One thread is older than the profile and one younger. Main only sleeps in join.
#include "api.h"
#include <dlfcn.h>

WORK(in_old_thread, 0.2)
WORK(in_new_thread, 0.2)

static pthread_barrier_t barrier;

static void *old_thread(void *arg) {
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    in_old_thread();
    return arg;
}

static void *new_thread(void *arg) {
    in_new_thread();
    return arg;
}

int main(void) {
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t old = start_thread(old_thread, NULL);
    pthread_barrier_wait(&barrier);
#ifdef BY_DLOPEN
    void *library = dlopen("./libsigprof.so", RTLD_NOW);
    CHECK(library);
    int (*profiler_start)(const char *) = dlsym(library, "profiler_start");
    int (*profiler_stop)(void) = dlsym(library, "profiler_stop");
#endif
    CHECK(profiler_start("cpu.prof,freq=1000") == 0);
    pthread_barrier_wait(&barrier);
    join_thread(old);
    // No sampled thread is running now, so none can notice the new one.
    join_thread(start_thread(new_thread, NULL));
    CHECK(profiler_stop() == 0);
}
