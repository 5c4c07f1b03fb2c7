// Threads touch the thread-local storage of a plugin that keeps being reloaded, so the loader is
// forever resizing their tables. A handler that used such storage itself would corrupt them.
#ifdef PLUGIN
static __thread long counters[4096];

long plugin_count(void) { return ++counters[4095]; }
#else
#include "stage.h"
#include <dlfcn.h>

STAGE(sampled_afterwards)

static long (*count)(void);

static void *use_storage(void *unused) {
    for (long i = 1; i <= 2000; i++)
        CHECK(count() == i);
    return burn(20000), unused;
}

int main(int, char **argv) {
    FOR_SECONDS(0.3) {
        void *plugin = dlopen(argv[1], RTLD_NOW);
        CHECK(plugin && (count = dlsym(plugin, "plugin_count")));
        use_storage(NULL);
        run_threads(3, use_storage);
        CHECK(dlclose(plugin) == 0);
    }
    sampled_afterwards();
    return ok();
}
#endif
