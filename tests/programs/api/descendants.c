// Has one child that only forks and one that runs this program again. Prints their ids.
#include "api.h"
#include <spawn.h>

WORK(in_parent, 0.15)
WORK(after_fork, 0.15)
WORK(after_exec, 0.15)

int main(int argc, char **argv) {
    if (argc > 1) {
        after_exec();
        return 0;
    }
    pid_t forked = fork();
    if (forked == 0) {
        after_fork();
        return 0;
    }
    expect_exit(forked, 0);
    pid_t executed;
    CHECK(posix_spawn(&executed, argv[0], NULL, NULL, (char *[]){argv[0], "child", NULL}, environ) == 0);
    expect_exit(executed, 0);
    in_parent();
    printf("%d %d\n", forked, executed);
}
