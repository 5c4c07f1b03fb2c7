// Has no data race, so a sanitizer has nothing to report. With an argument it has one.
#include "stage.h"

STAGE(in_thread)

static int shared, is_racing;

static void ignore(int) {}

static void *allocate(void *unused) {
    if (is_racing)
        memset(&shared, 1, is_racing);
    FOR_SECONDS(0.1) for (int size = 100; size < 400; size++) {
        char *volatile block = malloc(size);
        free(memset(block, 1, size));
    }
    return in_thread(), unused;
}

int main(int argc, char **) {
    is_racing = argc - 1;
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore, .sa_flags = SA_ONSTACK}, NULL) == 0);
    CHECK(raise(SIGUSR1) == 0);
    for (int i = 0; i < 2; i++)
        run_threads(3, allocate);
    return ok();
}
