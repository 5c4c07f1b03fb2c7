// Things that a host does while it has a guest's profile. The first argument chooses one, and the second adds options.
#include "guests.h"
#include "seccomp.h"
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/syscall.h>

static struct profiler_guest *guest;

WORK(work, 0.05)

static void counts_faults(void) {
    sigset_t before, after;
    sigfillset(&before);
    INSIDE(guest) {
        CHECK(sigprocmask(SIG_SETMASK, &before, NULL) == 0 && sigprocmask(SIG_BLOCK, NULL, &before) == 0);
        if (profiler_start("faults.prof,event=page-faults") != 0)
            dprintf(2, "cannot count faults: %s\n", profiler_last_error());
        work();
        profiler_stop();
        work();
    }
    SUCCEEDS(profiler_guest_destroy(guest));
    CHECK(sigprocmask(SIG_BLOCK, NULL, &after) == 0 && memcmp(&before, &after, 8) == 0);
}

static void forbids_perf(void) {
    INSIDE(guest) {
        filter_system_call_with(SYS_perf_event_open, SECCOMP_RET_KILL_PROCESS, SECCOMP_FILTER_FLAG_TSYNC);
        work();
        usleep(20000);
        pid_t child = fork();
        if (child == 0)
            work(), _exit(0);
        expect_exit(child, 0);
    }
}

static void reuses_descriptor(void) {
    INSIDE(guest) FOR_SECONDS(0.2) CHECK(close(0) == 0 && open("/dev/null", O_RDONLY) == 0);
}

static atomic_int is_done;

static void *keep_changing(void *) {
    while (!is_done)
        SUCCEEDS(profiler_guest_set_map(guest, &(struct profiler_guest_range){1, 2, 3}, 1));
    return NULL;
}

static void forks_during_changes(void) {
    SUCCEEDS(profiler_guest_set_map(guest, &(struct profiler_guest_range){1, 2, 3}, 1));
    pthread_t thread = start_thread(keep_changing, NULL);
    for (int i = 0; i < 30; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit(-profiler_guest_enter(guest));
        expect_exit(child, 0);
    }
    is_done = 1;
    join_thread(thread);
}

static void *vanish(void *) {
    SUCCEEDS(profiler_guest_enter(guest));
    syscall(SYS_exit, 0);
    return NULL;
}

static void loses_a_thread(void) {
    join_thread(start_thread(vanish, NULL));
    // The join returns a moment before the thread is gone.
    while (profiler_guest_destroy(guest) == -EBUSY)
        usleep(1000);
}

static void unshares(void) {
    INSIDE(guest) CHECK(unshare(CLONE_NEWUSER) == 0 || errno != EINVAL);
}

static void *send_sigprof(void *) {
    usleep(10000);
    kill(getpid(), SIGPROF);
    return NULL;
}

static void ignores_sigprof(void) {
    signal(SIGPROF, SIG_IGN);
    INSIDE(guest) {
        work();
        pthread_t thread = start_thread(send_sigprof, NULL);
        CHECK(poll(NULL, 0, 100) == 0);
        join_thread(thread);
    }
}

// The process's own wall time goes on while guests come and go.
static void many_short_guests(void) {
    SUCCEEDS(profiler_guest_destroy(guest));
    SUCCEEDS(profiler_start("wall.prof,event=wall"));
    double start = now();
    FOR_SECONDS(0.5) {
        guest = create("short.prof", "event=wall,engine=thread");
        INSIDE(guest) usleep(3000);
        SUCCEEDS(profiler_guest_destroy(guest));
    }
    double elapsed = now() - start;
    SUCCEEDS(profiler_stop());
    CHECK((stats_now().samples + stats_now().lost_samples) / 100.0 > 0.6 * elapsed);
}

#define CASE(name) if (strcmp(arguments[1], #name) == 0) return name(), ok();

int main(int, char **arguments) {
    guest = create("guest.prof,freq=1000", arguments[2]);
    CASE(counts_faults)
    CASE(forbids_perf)
    CASE(reuses_descriptor)
    CASE(forks_during_changes)
    CASE(loses_a_thread)
    CASE(unshares)
    CASE(many_short_guests)
    CASE(ignores_sigprof)
    return 1;
}
