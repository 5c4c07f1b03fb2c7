// Works 1,000 calls deep with the given options, and prints the samples that were cut.
#include "api.h"

WORK(at_bottom, 0.2)

__attribute__((noipa)) void descend(int levels) {
    levels > 1 ? descend(levels - 1) : at_bottom();
    __asm__ volatile("");
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    SUCCEEDS(profiler_start(argv[1]));
    descend(1000);
    SUCCEEDS(profiler_stop());
    printf("%lu\n", stats_now().cut_samples);
}
