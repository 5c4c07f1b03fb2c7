// Many profiles in a row, which must share nothing and leak no descriptor.
#include "api.h"
#include <dirent.h>

WORK(first, 0.15)
WORK(between, 0.05)
WORK(last, 0.15)

static int descriptors(void) {
    DIR *folder = opendir("/proc/self/fd");
    int count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

int main(void) {
    int before = descriptors();
    SUCCEEDS(profiler_start("first.prof,freq=1000"));
    first();
    SUCCEEDS(profiler_stop());
    between();
    for (int i = 0; i < 100; i++) {
        SUCCEEDS(profiler_start("last.prof,freq=2000"));
        burn(200000);
        SUCCEEDS(profiler_stop());
    }
    SUCCEEDS(profiler_start("last.prof,interval=2ms"));
    last();
    SUCCEEDS(profiler_stop());
    CHECK(descriptors() == before);
}
