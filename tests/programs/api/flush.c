// Copies the file after a flush, and goes on.
#include "api.h"

WORK(before_flush, 0.15)
WORK(after_flush, 0.15)

int main(void) {
    SUCCEEDS(profiler_start("cpu.prof,freq=1000"));
    before_flush();
    SUCCEEDS(profiler_flush());
    CHECK(system("cp cpu.prof flushed.prof") == 0);
    SUCCEEDS(profiler_flush());
    after_flush();
    SUCCEEDS(profiler_stop());
}
