// Takes the steps that its arguments name, as a daemon that starts as root does.
#include "stage.h"
#include <grp.h>
#include <sys/stat.h>

STAGE(before)
STAGE(after)
STAGE(in_thread)

enum { NOBODY = 65534 };

static void *worker(void *unused) { return in_thread(), unused; }

int main(int, char **argv) {
    umask(022);
    before();
    while (*++argv) {
        if (!strcmp(*argv, "close"))
            CHECK(close_range(3, ~0u, 0) == 0);
        else if (!strcmp(*argv, "drop"))
            CHECK(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
        else
            CHECK(!strcmp(*argv, "chroot") && mkdir("jail", 0755) == 0 && chroot("jail") == 0 && chdir("/") == 0);
    }
    after();
    join_thread(start_thread(worker, NULL));
}
