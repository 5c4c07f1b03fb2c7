// Holds an fcntl lock on the library that it runs, with a second thread if it has an argument.
#include "host.h"
#include <fcntl.h>

void outermost(void);

static void *idle(void *) {
    for (;;)
        pause();
}

int main(int argc, char **) {
    struct flock lock = {.l_type = F_RDLCK};
    int library = open("libnested.so", O_RDONLY);
    CHECK(fcntl(library, F_SETLK, &lock) == 0);
    if (argc > 1)
        start_thread(idle, NULL);
    CHECK(close(0) == 0);
    outermost();
    CHECK(open("/dev/null", O_RDONLY) == 0);
    lock.l_type = F_WRLCK;
    CHECK(fcntl(library, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_RDLCK);
    return 0;
}
