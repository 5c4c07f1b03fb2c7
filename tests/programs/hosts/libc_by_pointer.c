// Reaches libc in every way but a plain call: a table, dlsym on libc's handle, and a wrapper of its own that
// looked up the real function before any library was set up, as a sanitizer does.
// flags: -rdynamic -Wl,-z,now
#include "stage.h"
#include <dlfcn.h>

STAGE(sampled_in_thread)

static __typeof__(pthread_create) *real_create;
static __typeof__(signal) *const volatile table[] = {signal};
static int created;

static void look_up(void) { real_create = dlsym(RTLD_NEXT, "pthread_create"); }
__attribute__((section(".preinit_array"), used)) static void (*first)(void) = look_up;

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *), void *argument) {
    created++;
    return real_create(thread, attributes, body, argument);
}

static void *work(void *unused) { return sampled_in_thread(), unused; }

int main(void) {
    __typeof__(signal) *found = dlsym(dlopen("libc.so.6", RTLD_NOW), "signal");
    CHECK(table[0](SIGPROF, SIG_DFL) == SIG_DFL && found(SIGPROF, SIG_DFL) == SIG_DFL);
    join_thread(start_thread(work, NULL));
    CHECK(created == 1);
    burn_cpu(0.02);
    return ok();
}
