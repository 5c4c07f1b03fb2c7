// For one second, each thread waits in its own way or computes. Prints how many waits ended early, and the time that passed.
// With an argument, it adds that many idle threads.
#include "host.h"
#include <alloca.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/epoll.h>

#define WAY(name, body) __attribute__((noipa)) void *name(void *) { body; __asm__ volatile(""); return NULL; }

static atomic_int early, is_over;
static int ends[2];

WAY(polls, while (!is_over) early += poll(NULL, 0, 20) != 0)
WAY(epolls, int fd = epoll_create1(0); struct epoll_event event; while (!is_over) early += epoll_wait(fd, &event, 1, 20) != 0)
WAY(reads, char byte; CHECK(read(ends[0], &byte, 1) == 0))
WAY(computes, while (!is_over) burn(100000))
WAY(sized_frame, *(volatile char *)alloca(200 + is_over) = 0; reads(NULL))
WAY(masked, sigset_t all; sigfillset(&all); pthread_sigmask(SIG_BLOCK, &all, NULL); pthread_setname_np(pthread_self(), "masked"); reads(NULL))
WAY(idles, reads(NULL))

__attribute__((noipa)) void *calls_sized_frame(void *) { sized_frame(NULL); __asm__ volatile(""); return NULL; }

int main(int argc, char **argv) {
    CHECK(pipe(ends) == 0);
    for (int i = 0; argc > 1 && i < atoi(argv[1]); i++)
        start_thread(idles, NULL);
    double began = now();
    void *(*ways[])(void *) = {polls, epolls, computes, calls_sized_frame, masked};
    pthread_t threads[COUNT(ways)];
    for (size_t i = 0; i < COUNT(ways); i++)
        threads[i] = start_thread(ways[i], NULL);
    FOR_SECONDS(1) early += usleep(50000) != 0;
    is_over = 1;
    close(ends[1]);
    for (size_t i = 0; i < COUNT(ways); i++)
        join_thread(threads[i]);
    printf("%d %f\n", early, now() - began);
}
