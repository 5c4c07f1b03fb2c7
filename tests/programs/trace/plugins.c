// flags: -Wl,-z,now
// Loads, calls and unloads each library in the arguments, so that one takes the place of the other.
#include "traced.h"
#include <dlfcn.h>

int main(int count, char **arguments) {
    MARKER();
    for (int index = 1; index < count; index++) {
        void *library = dlopen(arguments[index], RTLD_NOW);
        ((void (*)(void))dlsym(library, "run_plugin"))();
        dlclose(library);
    }
    return 0;
}
