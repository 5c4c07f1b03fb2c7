// For a host that starts itself again with only the standard streams.
#pragma once
#include "host.h"
#include <fcntl.h>

static inline void close_the_rest_on_exec(void) {
    if (close_range(3, ~0u, CLOSE_RANGE_CLOEXEC) == 0)
        return;
    // The flag came with Linux 5.11.
    for (int fd = 3; fd < 1024; fd++)
        fcntl(fd, F_SETFD, FD_CLOEXEC);
}
