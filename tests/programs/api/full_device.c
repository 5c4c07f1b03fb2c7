// Profiles to a device that is always full, and then to a file.
#include "api.h"

WORK(unwritten, 0.1)
WORK(written, 0.15)

int main(void) {
    SUCCEEDS(profiler_start("/dev/full,freq=1000"));
    unwritten();
    FAILS(profiler_flush(), ENOSPC, "'/dev/full': No space left");
    CHECK(stats_now().running);
    FAILS(profiler_stop(), ENOSPC, "'/dev/full': No space left");
    CHECK(!stats_now().running && stats_now().samples == 0 && stats_now().lost_samples > 0);

    SUCCEEDS(profiler_start("cpu.prof,freq=1000"));
    written();
    SUCCEEDS(profiler_stop());
}
