// Runs two plugins in turn, the second at the address of the first, and then the first again.
#include "stage.h"
#ifdef PLUGIN
STAGE(PLUGIN)
#else
#include <dlfcn.h>

static void *run(const char *path, const char *name) {
    void *plugin = dlopen(path, RTLD_NOW);
    CHECK(plugin);
    void (*work)(void) = dlsym(plugin, name);
    CHECK(work);
    work();
    CHECK(dlclose(plugin) == 0);
    return work;
}

int main(void) {
    void *address = run("./one.so", "in_one");
    puts(run("./two.so", "in_two") == address ? "same" : "different");
    run("./one.so", "in_one");
}
#endif
