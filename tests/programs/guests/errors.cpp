// Each misuse gives an error.
#include "guests.h"
#include <initializer_list>

static pthread_barrier_t barrier;

static void *end_inside(void *guest) {
    SUCCEEDS(profiler_guest_enter(static_cast<profiler_guest *>(guest)));
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return nullptr;
}

static void bad_options() {
    profiler_guest *guest;
    FAILS(profiler_guest_create("a.prof", nullptr), EINVAL, "guest is NULL");
    FAILS(profiler_guest_create("a.prof,tabel=5", &guest), EINVAL, "did you mean 'table'");
    FAILS(profiler_guest_create("a.prof,table=0", &guest), EINVAL, "1 to 16000");
    FAILS(profiler_guest_create("a.prof,words=16", &guest), EINVAL, "32 or 64");
    FAILS(profiler_guest_create("a.prof,words=32", &guest), EINVAL, "module=");
    FAILS(profiler_guest_create("a.pb,words=32,module=m", &guest), EINVAL, "has no words");
    FAILS(profiler_guest_create("a.prof,module=a\nb", &guest), EINVAL, "on one line");
    FAILS(profiler_guest_create("a.prof,module=", &guest), EINVAL, "module cannot be");
    FAILS(profiler_guest_create("a.prof,event=malloc", &guest), EINVAL, "only time");
    FAILS(profiler_guest_create("missing/a.prof", &guest), ENOENT, "cannot create");
    FAILS(profiler_start("a.prof,words=32"), EINVAL, "unknown option");
    CHECK(guest == nullptr && access("a.prof", F_OK) != 0);
}

static void bad_maps(profiler_guest *native) {
    profiler_guest *guest = create("mapped.prof", "module=m");
    profiler_guest_range good[] = {{20, 30, 1}, {10, 20, 2}}, overlapping[] = {{19, 30, 1}, {10, 20, 2}};
    profiler_guest_range empty = {10, 10, 1}, zero = {10, 20, 0}, wide = {10, 20, 1ul << 32};
    FAILS(profiler_guest_enter(guest), EINVAL, "set a map");
    FAILS(profiler_guest_set_map(guest, nullptr, 1), EINVAL, "ranges is NULL");
    FAILS(profiler_guest_set_map(guest, good, 0), EINVAL, "0 ranges");
    FAILS(profiler_guest_set_map(guest, good, -1), EINVAL, "give 1 to");
    FAILS(profiler_guest_set_map(guest, overlapping, 2), EINVAL, "hold 0x13");
    FAILS(profiler_guest_set_map(guest, &empty, 1), EINVAL, "is empty");
    FAILS(profiler_guest_set_map(guest, &zero, 1), EINVAL, "guest address 0x0");
    FAILS(profiler_guest_set_map(guest, &wide, 1), EINVAL, "guest address 0x100000000");
    FAILS(profiler_guest_set_map(native, good, 2), EINVAL, "module=");
    FAILS(profiler_guest_set_backtrace(guest, nullptr, nullptr), EINVAL, "backtrace is NULL");
    FAILS(profiler_guest_set_translator(guest, nullptr, nullptr), EINVAL, "translate is NULL");
    SUCCEEDS(profiler_guest_set_map(guest, good, 2));
    {
        sigprof::GuestScope scope(guest);
        sigprof::GuestScope second(native);
        CHECK(scope.status() == 0 && second.status() == -EALREADY);
        FAILS(profiler_guest_enter(guest), EALREADY, "already");
        FAILS(profiler_guest_leave(native), ESRCH, "not inside");
        FAILS(profiler_guest_set_map(guest, good, 2), EBUSY, "is inside");
        FAILS(profiler_guest_destroy(guest), EBUSY, "is inside");
    }
    SUCCEEDS(profiler_guest_destroy(guest));
}

int main() {
    bad_options();
    profiler_guest *guest = create("guest.prof", ""), *twin;
    FAILS(profiler_guest_create("guest.prof", &twin), EBUSY, "another profile");
    bad_maps(guest);
    for (auto call : {profiler_guest_enter, profiler_guest_leave, profiler_guest_flush, profiler_guest_destroy})
        FAILS(call(nullptr), EINVAL, "guest is NULL");

    pthread_barrier_init(&barrier, nullptr, 2);
    pthread_t thread = start_thread(end_inside, guest);
    pthread_barrier_wait(&barrier);
    FAILS(profiler_guest_destroy(guest), EBUSY, "is inside");
    pthread_barrier_wait(&barrier);
    join_thread(thread);
    SUCCEEDS(profiler_guest_destroy(guest));
    for (auto call : {profiler_guest_enter, profiler_guest_flush, profiler_guest_destroy})
        FAILS(call(guest), EINVAL, "destroyed");
    return ok();
}
