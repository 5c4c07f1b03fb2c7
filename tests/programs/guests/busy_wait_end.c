// Waits 0.3 s in a call that then works in the kernel for several ticks, so a timer's signal is pending when it returns.
#include "guests.h"
#include <sys/socket.h>

static char bytes[64 << 20];

__attribute__((noipa)) void receives(int from) { CHECK(recv(from, bytes, sizeof bytes, MSG_WAITALL) == sizeof bytes); }

int main(void) {
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    if (fork() == 0) {
        close(ends[0]);
        _exit(read(ends[1], bytes, 1) != 1 || usleep(300000) || write(ends[1], bytes, sizeof bytes) < 0);
    }
    struct profiler_guest *guest;
    if (profiler_guest_create("guest.prof,freq=1000,event=wall", &guest) != 0)
        return puts(profiler_last_error()), 0;
    INSIDE(guest) {
        CHECK(write(ends[0], "", 1) == 1);
        receives(ends[0]);
    }
    SUCCEEDS(profiler_guest_destroy(guest));
}
