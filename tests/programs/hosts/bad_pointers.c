// Gives pointers to nowhere to calls that libc passes straight to the kernel.
#include "signals.h"

int main(int, char **argv) {
    void *volatile nowhere = (void *)8;
    sigset_t all = every_signal();
    burn_cpu(0.03);
    CHECK(execve(nowhere, argv, environ) == -1 && errno == EFAULT);
    CHECK(execve(argv[0], argv, nowhere) == -1 && errno == EFAULT);
    CHECK(sigtimedwait(nowhere, NULL, &(struct timespec){0}) == -1 && errno == EFAULT);
    CHECK(sigtimedwait(&all, NULL, nowhere) == -1 && errno == EFAULT);
    return ok();
}
