// Checks that it has only the descriptors it was given, as CPython's test_subprocess has a child do.
#include "stage.h"
#include "close_on_exec.h"

STAGE(sampled_first)

int main(int argc, char **argv) {
    if (argc == 1) {
        sampled_first();
        close_the_rest_on_exec();
        return execl(argv[0], argv[0], "again", NULL);
    }
    burn_cpu(0.02);
    for (long fd = 3, limit = sysconf(_SC_OPEN_MAX); fd < limit && fd < 65536; fd++)
        CHECK(fcntl(fd, F_GETFD) == -1);
    return ok();
}
