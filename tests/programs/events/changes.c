// Changes its user or its root, as its argument says, and then waits. Or it ends without libc.
#include "host.h"
#include <sys/prctl.h>
#include <sys/syscall.h>

__attribute__((noipa)) void *wait_afterwards(void *) {
    CHECK(usleep(400000) == 0);
    return NULL;
}

int main(int, char **argv) {
    usleep(50000);
    if (!strcmp(argv[1], "raw_exit"))
        syscall(SYS_exit, 7);
    if (!strcmp(argv[1], "drop"))
        CHECK(setgid(65534) == 0 && setuid(65534) == 0 && prctl(PR_SET_DUMPABLE, 1) == 0);
    if (!strcmp(argv[1], "borrow"))
        CHECK(seteuid(65534) == 0 && usleep(100000) == 0 && seteuid(0) == 0 && prctl(PR_SET_DUMPABLE, 1) == 0);
    if (!strcmp(argv[1], "chroot"))
        CHECK(chroot(".") == 0);
    join_thread(start_thread(wait_afterwards, NULL));
    CHECK(prctl(PR_GET_DUMPABLE) == 1);
}
