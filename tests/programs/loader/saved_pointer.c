// Keeps a function of libc's in a variable from before the library comes, as a JVM does with sigaction.
// With an argument, it loads the library into a namespace of its own, where starting must fail.
#include "stage.h"
#include <dlfcn.h>

STAGE(afterwards)

static __typeof__(signal) *volatile saved;

int main(int argc, char **) {
    saved = dlsym(RTLD_DEFAULT, "signal");
    void *library = dlmopen(argc > 1 ? LM_ID_NEWLM : LM_ID_BASE, "./libsigprof.so", RTLD_NOW);
    int (*start)(const char *) = dlsym(library, "profiler_start");
    CHECK(start("out.prof,freq=1000") == (argc > 1 ? -ENOTSUP : 0));
    CHECK(saved == signal && saved(SIGPROF, SIG_DFL) == SIG_DFL);
    afterwards();
    return ok();
}
