// Two functions stand for a guest, which calls the host and is called by it.
#include "guests.h"

WORK(host_call, 0.1)
WORK(host_only, 0.1)

#define GUEST(name) extern char __start_##name[], __stop_##name[]; __attribute__((noipa, section(#name))) void

GUEST(inner) guest_inner(void) { host_call(); __asm__ volatile(""); }
GUEST(outer) guest_outer(int depth) {
    depth ? guest_outer(depth - 1) : guest_inner();
    __asm__ volatile("");
}

static const struct profiler_guest_range ranges[] = {
    {(size_t)__start_outer, (size_t)__stop_outer, 0x200},
    {(size_t)__start_inner, (size_t)__stop_inner, 0x100},
};

static uint64_t translate(void *argument, size_t address) {
    const struct profiler_guest_range *range = argument;
    errno = EDOM;
    for (size_t i = 0; i < COUNT(ranges); i++)
        if (range[i].start <= address && address < range[i].end)
            return range[i].guest_address;
    return 0;
}

int main(int, char **arguments) {
    struct profiler_guest *guest = create("guest.prof,freq=1000,module=guest.bin", arguments[2]);
    if (strcmp(arguments[1], "map") == 0)
        SUCCEEDS(profiler_guest_set_map(guest, ranges, COUNT(ranges)));
    else
        SUCCEEDS(profiler_guest_set_translator(guest, translate, (void *)ranges));
    errno = 0;
    INSIDE(guest) {
        guest_outer(1);
        host_only();
    }
    CHECK(errno == 0);
    SUCCEEDS(profiler_guest_destroy(guest));
    return ok();
}
