// flags: -Wl,-z,now
// A signal that comes in a system call, and a fault in the middle of a function whose handler gets another.
#include "traced.h"
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

static char *page;

KEPT static void leaf(void) { sink++; }

KEPT static void on_signal(int signal) {
    leaf();
    sink += signal;
}

KEPT static void on_fault(int signal) {
    mprotect(page, 1, PROT_WRITE);
    kill(getpid(), SIGUSR1);
    sink += signal;
}

KEPT static void touch(void) {
    sink++;
    *(volatile char *)page = 1;
    leaf();
    sink++;
}

int main(void) {
    page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    signal(SIGUSR1, on_signal);
    signal(SIGSEGV, on_fault);
    MARKER();
    kill(getpid(), SIGUSR1);
    touch();
    return 0;
}
