// Passes on blocked and ignored signals through fork and exec.
#include "inheritance.h"

static pid_t launch(char **arguments, char **environment) {
    pid_t child = fork();
    if (child == 0)
        execve(arguments[0], arguments, environment), _exit(127);
    return child;
}

int main(int argc, char **argv) { return check_inheritance(launch, argc, argv); }
