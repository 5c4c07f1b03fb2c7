// Prints the final samples and file size. Also asks as callers with an older and a newer header would.
#include "api.h"

WORK(work, 0.2)

static void check_size(size_t size) {
    union {
        struct profiler_stats stats;
        unsigned char bytes[sizeof(struct profiler_stats) + 64];
    } room;
    memset(&room, 0xaa, sizeof room);
    room.stats.size = size;
    SUCCEEDS(profiler_get_stats(&room.stats));
    CHECK(room.stats.size == size && room.stats.period_ns == 1000000);
    size_t filled = size < sizeof room.stats ? size : sizeof room.stats;
    struct profiler_stats whole = stats_now();
    whole.size = size;
    CHECK(memcmp(&room, &whole, filled) == 0);
    for (size_t i = filled; i < sizeof room; i++)
        CHECK(room.bytes[i] == 0xaa);
}

int main(void) {
    CHECK(!stats_now().running && stats_now().samples == 0);
    SUCCEEDS(profiler_start("cpu.prof,freq=1000"));
    work();
    struct profiler_stats during = stats_now();
    CHECK(during.running && during.samples > 0 && during.perf_threads + during.timer_threads == 1);
    SUCCEEDS(profiler_stop());
    struct profiler_stats after = stats_now();
    CHECK(!after.running && after.samples >= during.samples && after.perf_threads + after.timer_threads == 0);
    CHECK(after.cut_samples == 0 && after.guessed_samples == 0 && after.evictions == 0);
    check_size(offsetof(struct profiler_stats, lost_samples));
    check_size(sizeof after + 32);
    printf("%lu %lu\n", after.samples + after.lost_samples, after.file_bytes);
}
