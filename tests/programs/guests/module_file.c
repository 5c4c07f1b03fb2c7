// Profiles a guest whose only code is at one offset of its module. The arguments are the options and that offset.
#include "stage.h"
#include <sigprof.h>

__attribute__((noipa)) static void guest_code(void) {
    for (volatile int round = 0; round < 100000; round++) {}
}

int main(int count, char **arguments) {
    CHECK(count == 3);
    struct profiler_guest *guest;
    struct profiler_guest_range range = {(size_t)guest_code, (size_t)guest_code + 64, strtoull(arguments[2], NULL, 10)};
    CHECK(profiler_guest_create(arguments[1], &guest) == 0);
    CHECK(profiler_guest_set_map(guest, &range, 1) == 0);
    CHECK(profiler_guest_enter(guest) == 0);
    FOR_SECONDS(0.05) guest_code();
    CHECK(profiler_guest_leave(guest) == 0);
    CHECK(profiler_guest_destroy(guest) == 0);
    return 0;
}
