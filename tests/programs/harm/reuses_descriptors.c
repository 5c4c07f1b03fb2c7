// Keeps closing its high descriptors and reusing their numbers while another thread works. The argument says by which call.
#include "seccomp.h"
#include "stage.h"
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { LIMIT = 128 };

static volatile int is_done;

static void *work(void *unused) {
    burn_cpu(0.6);
    is_done = 1;
    return unused;
}

static void close_from(int first, const char *how) {
    if (strcmp(how, "raw") == 0)
        CHECK(syscall(SYS_close_range, first, ~0u, 0) == 0);
    else if (strcmp(how, "closefrom") == 0)
        closefrom(first);
    else
        for (int fd = first; fd < LIMIT; fd++)
            close(fd);
}

int main(int, char **argv) {
    // Under a filter, the handler writes the file itself.
    if (strcmp(argv[1], "raw") != 0)
        filter_system_call(SYS_acct, SECCOMP_RET_ALLOW);
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, LIMIT}) == 0);
    int mine = open("mine", O_RDWR | O_CREAT | O_TRUNC, 0600);
    pthread_t worker = start_thread(work, NULL);
    while (!is_done) {
        close_from(mine + 1, argv[1]);
        for (int i = 0; i < LIMIT - 16; i++)
            CHECK(open("mine", O_RDWR) >= 0);
        usleep(1000);
    }
    join_thread(worker);
    struct stat status;
    CHECK(fstat(mine, &status) == 0 && status.st_size == 0);
    return ok();
}
