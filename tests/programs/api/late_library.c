// Loads a library after the start, and unloads it before the stop.
#include "api.h"
#include <dlfcn.h>

int main(void) {
    SUCCEEDS(profiler_start("cpu.prof,freq=1000"));
    void *plugin = dlopen("./plugin.so", RTLD_NOW);
    CHECK(plugin);
    ((void (*)(void))dlsym(plugin, "plugin_outer"))();
    CHECK(dlclose(plugin) == 0);
    SUCCEEDS(profiler_stop());
}
