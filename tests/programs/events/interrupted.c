// Waits in each way that a signal ends. Each wait must fail with EINTR, once its handler has run.
#include "signals.h"
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/time.h>

static volatile int alarms;
static void count(int) { alarms++; }

#define ENDS(wait)                                                                          \
    do {                                                                                    \
        alarms = 0;                                                                         \
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 50000}, {0, 50000}}, NULL);          \
        CHECK((wait) == -1 && errno == EINTR && alarms > 0);                                \
    } while (0)

int main(void) {
    int ends[2], epoll = epoll_create1(0);
    sigset_t none, alarm;
    CHECK(pipe(ends) == 0);
    handle(SIGALRM, count, 0);
    ENDS(read(ends[0], &(char){0}, 1));

    sigemptyset(&none), sigemptyset(&alarm), sigaddset(&alarm, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm, NULL);
    ENDS(sigsuspend(&none));
    ENDS(ppoll(NULL, 0, NULL, &none));
    ENDS(pselect(0, NULL, NULL, NULL, NULL, &none));
    ENDS(epoll_pwait(epoll, &(struct epoll_event){0}, 1, -1, &none));
    return ok();
}
