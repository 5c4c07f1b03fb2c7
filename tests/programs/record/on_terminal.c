// Runs a command on a new terminal, and types Ctrl-C once the file `ready` exists. Prints how it ended.
#include "host.h"
#include <pty.h>

int main(int, char **argv) {
    int terminal, status;
    pid_t child = forkpty(&terminal, NULL, NULL, NULL);
    CHECK(child >= 0);
    if (child == 0) {
        signal(SIGINT, SIG_DFL);
        CHECK(execv(argv[1], argv + 1) == 0);
    }
    while (access("ready", F_OK) != 0)
        usleep(10000);
    CHECK(write(terminal, "\3", 1) == 1);
    for (char byte; read(terminal, &byte, 1) == 1;)
        fputc(byte, stderr);
    CHECK(waitpid(child, &status, 0) == child);
    WIFEXITED(status) ? printf("exit %d", WEXITSTATUS(status)) : printf("signal %d", WTERMSIG(status));
}
