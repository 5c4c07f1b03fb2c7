// Threads enter profiles while another changes, destroys and creates them, and starts and stops the process's own.
#include "guests.h"
#include <stdatomic.h>

static struct profiler_guest *_Atomic guests[4];
static atomic_int is_done;
static const struct profiler_guest_range everything = {1, -1ul, 7};

static void *visit(void *) {
    for (unsigned turn = 0; !is_done; turn++) {
        struct profiler_guest *guest = guests[turn % COUNT(guests)];
        if (profiler_guest_enter(guest) == 0) {
            turn % 64 ? burn(5000) : (uint64_t)usleep(300);
            SUCCEEDS(profiler_guest_leave(guest));
        }
    }
    return NULL;
}

static void replace(size_t index) {
    char name[16];
    snprintf(name, sizeof name, "%zu.prof", index);
    guests[index] = create(name, index % 2 ? "freq=10000,module=m" : "freq=5000,module=m,event=wall,engine=thread");
    SUCCEEDS(profiler_guest_set_map(guests[index], &everything, 1));
}

int main(void) {
    for (size_t i = 0; i < COUNT(guests); i++)
        replace(i);
    pthread_t threads[] = {start_thread(visit, NULL), start_thread(visit, NULL), start_thread(visit, NULL)};
    size_t replaced = 0;
    for (double end = now() + 0.5; now() < end || replaced < 20;) {
        size_t index = rand() % COUNT(guests);
        int status = profiler_guest_set_map(guests[index], &everything, 1);
        CHECK(status == 0 || status == -EBUSY);
        if ((status = profiler_guest_destroy(guests[index])) == 0) {
            replace(index);
            SUCCEEDS(replaced++ % 2 ? profiler_stop() : profiler_start("whole.prof,freq=3000"));
        }
        CHECK(status == 0 || status == -EBUSY);
        usleep(500);
    }
    is_done = 1;
    for (size_t i = 0; i < COUNT(threads); i++)
        join_thread(threads[i]);
    return ok();
}
