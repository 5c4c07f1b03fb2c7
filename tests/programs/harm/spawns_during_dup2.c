// Starts programs while another thread keeps putting a file at the lowest free number.
#include "host.h"
#include <fcntl.h>
#include <spawn.h>

static void *redirect(void *) {
    int lowest = dup(0);
    for (;;) {
        CHECK(close(lowest) == 0);
        burn(2000);
        CHECK(dup2(0, lowest) == lowest);
        burn(2000);
    }
}

int main(void) {
    start_thread(redirect, NULL);
    for (int i = 0; i < 300; i++) {
        pid_t child;
        CHECK(posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, environ) == 0);
        expect_exit(child, 0);
    }
    return ok();
}
