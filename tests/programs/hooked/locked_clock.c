// Threads read a clock that takes a mutex, as libfaketime's does. The program's function comes before libc's.
// flags: -rdynamic
#include "host.h"
#include <sys/syscall.h>

int clock_gettime(clockid_t clock, struct timespec *time) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    int status = syscall(SYS_clock_gettime, clock, time);
    usleep(100), pthread_mutex_unlock(&lock);
    return status;
}

static void *read_often(void *unused) {
    for (int i = 0; i < 200; i++) now();
    return unused;
}

int main(void) {
    run_threads(4, read_often);
    return ok();
}
