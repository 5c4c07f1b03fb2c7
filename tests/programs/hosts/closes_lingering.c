// Closes sockets that linger over unsent data, in each way that we wrap, and has an alarm end that wait.
#include "signals.h"
#include <netinet/in.h>
#include <sys/resource.h>

static void ignore(int) {}

static int lingering_socket(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t length = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(listener, (struct sockaddr *)&address, length) == 0 && listen(listener, 1) == 0);
    CHECK(getsockname(listener, (struct sockaddr *)&address, &length) == 0);
    CHECK(connect(client, (struct sockaddr *)&address, length) == 0);
    static char data[1 << 16];
    while (send(client, data, sizeof data, MSG_DONTWAIT) > 0)
        ;
    // Far longer than a test may take.
    CHECK(setsockopt(client, SOL_SOCKET, SO_LINGER, &(struct linger){1, 3600}, sizeof(struct linger)) == 0);
    return client;
}

int main(void) {
    int replaced = lingering_socket(), in_range = lingering_socket(), last = lingering_socket();
    handle(SIGALRM, ignore, 0);
    ualarm(20000, 20000);
    CHECK(dup2(0, replaced) == replaced);
    CHECK(close_range(in_range, in_range, 0) == 0 && close(in_range) == -1);
    closefrom(last);
    CHECK(close(last) == -1);

    // With no number free, /proc cannot list the descriptors.
    struct rlimit limit;
    last = lingering_socket();
    CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, limit.rlim_max}) == 0);
    closefrom(last - 1);
    CHECK(close(last) == -1 && setrlimit(RLIMIT_NOFILE, &limit) == 0);
    ualarm(0, 0);
    burn_cpu(0.03);
    return ok();
}
