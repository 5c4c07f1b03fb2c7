// A plugin that binds straight to libc resets SIGPROF and starts a thread, as early as its constructor.
#include "signals.h"
#ifdef PLUGIN
STAGE(sampled_in_plugins_thread)

static void *work(void *unused) { return sampled_in_plugins_thread(), unused; }

__attribute__((constructor)) static void begin(void) {
    CHECK(action_of(SIGPROF).sa_handler == SIG_DFL);
    handle(SIGPROF, SIG_DFL, 0);
    join_thread(start_thread(work, NULL));
    burn_cpu(0.02);
}
#else
#include <dlfcn.h>

int main(int, char **argv) {
    for (int binding = RTLD_LAZY; binding <= RTLD_NOW; binding++) {
        void *plugin = dlopen(argv[1], binding | RTLD_DEEPBIND);
        CHECK(plugin && dlclose(plugin) == 0);
    }
    return ok();
}
#endif
