// Passes on blocked and ignored signals through posix_spawn, whose exec is inside libc.
#include "inheritance.h"
#include <spawn.h>

static pid_t launch(char **arguments, char **environment) {
    pid_t child;
    CHECK(posix_spawn(&child, arguments[0], NULL, NULL, arguments, environment) == 0);
    return child;
}

int main(int argc, char **argv) { return check_inheritance(launch, argc, argv); }
