// Runs a command with no output, and prints its peak memory in KB. A child of the tests would inherit theirs.
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **arguments) {
    if (count > 1 && fork() == 0) {
        if (freopen("/dev/null", "w", stdout)) execv(arguments[1], arguments + 1);
        _exit(127);
    }
    int status = 1;
    struct rusage usage = {0};
    wait3(&status, 0, &usage);
    printf("%ld", usage.ru_maxrss);
    return status != 0;
}
