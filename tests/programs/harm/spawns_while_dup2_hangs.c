// Starts the programs that are its arguments, while another thread is in a dup2 that the test holds up.
#include "host.h"
#include <spawn.h>

static void *redirect(void *unused) {
    CHECK(dup2(0, 9) == 9);
    return unused;
}

int main(int, char **argv) {
    pthread_t thread = start_thread(redirect, NULL);
    usleep(300000);
    while (*++argv) {
        pid_t child;
        CHECK(posix_spawn(&child, *argv, NULL, NULL, (char *[]){*argv, NULL}, environ) == 0);
        expect_exit(child, 0);
    }
    join_thread(thread);
}
