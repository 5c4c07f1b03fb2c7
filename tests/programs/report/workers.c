// Two named threads, and two child processes of one name, each with work of its own.
#include "api/api.h"
#include <sys/prctl.h>

WORK(parse, 0.1)
WORK(render, 0.2)
WORK(compress, 0.05)

static void *worker(void *index) {
    prctl(PR_SET_NAME, index ? "renderer" : "parser");
    if (index)
        render();
    else
        parse();
    return NULL;
}

int main(int count, char **arguments) {
    if (count == 1) {
        compress();
        return 0;
    }
    for (int i = 0; i < 2; i++) {
        pid_t child = fork();
        if (child == 0)
            execl(arguments[1], arguments[1], NULL);
        expect_exit(child, 0);
        printf("%d\n", child);
    }
    run_threads(2, worker);
}
