// Registers a fork handler that ends the child, and only then starts a profile with the preloaded library.
#include "host.h"
#include <dlfcn.h>

static void leave(void) { _exit(7); }

int main(void) {
    CHECK(pthread_atfork(NULL, NULL, leave) == 0);
    int (*start)(const char *) = dlsym(RTLD_DEFAULT, "ProfilerStart");
    CHECK(start && start("out.prof"));
    // A child that took the profile for its own would print the closing line.
    expect_exit(fork(), 7);
    CHECK(freopen("/dev/null", "w", stderr));
    return ok();
}
