// Busy children, some with busy threads, turn into a program that has no profiler.
// A sampling signal that was pending, or a source that was left on, would kill it.
#include "signals.h"

STAGE(sampled_in_parent)

static void *spin(void *) {
    for (;;)
        burn(100000);
    return NULL;
}

static void *replace(void *path) {
    burn(rand() % 1000000);
    execle(path, path, "unprofiled", NULL, (char *[]){NULL});
    _exit(127);
}

int main(int argc, char **argv) {
    if (argc > 1) {
        change_mask(SIG_UNBLOCK, every_signal());
        return burn(1000000), 0;
    }
    for (int i = 0; i < 120; i++) {
        pid_t child = fork();
        if (child == 0) {
            srand(i);
            if (i % 2)
                change_mask(SIG_BLOCK, every_signal());
            if (i % 3 == 1)
                start_thread(spin, NULL);
            if (i % 3 == 2)
                start_thread(replace, argv[0]), spin(NULL);
            replace(argv[0]);
        }
        expect_exit(child, 0);
    }
    sampled_in_parent();
    return ok();
}
