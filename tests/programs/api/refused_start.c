// Starts that must fail. The test has made kept.prof, a read-only file and a folder.
#include "api.h"
#include <sys/stat.h>

static void *other_thread(void *arg) {
    CHECK(strcmp(profiler_last_error(), "") == 0);
    return arg;
}

int main(void) {
    CHECK(strcmp(profiler_last_error(), "") == 0);
    FAILS(profiler_start("missing/cpu.prof"), ENOENT, "missing/cpu.prof");
    FAILS(profiler_start("read-only.prof"), EACCES, "read-only.prof");
    FAILS(profiler_start("folder"), EISDIR, "folder");
    CHECK(mkfifo("fifo", 0600) == 0);
    FAILS(profiler_start("fifo"), ENXIO, "pipe");
    FAILS(profiler_start("file="), EINVAL, "empty");
    FAILS(profiler_start("cpu-%q.prof"), EINVAL, "%p");
    FAILS(profiler_start("kept.prof,frq=100"), EINVAL, "'freq'");
    FAILS(profiler_start("kept.prof,freq=fast"), EINVAL, "'fast'");
    FAILS(profiler_start("kept.prof,freq=0"), EINVAL, "out of range");
    FAILS(profiler_start("kept.prof,freq=100,interval=1ms"), EINVAL, "only one");
    FAILS(profiler_start("kept.prof,engine=steam"), EINVAL, "'steam'");
    FAILS(profiler_start("kept.prof,depth=0"), EINVAL, "depth");
    FAILS(profiler_start("kept.prof,freq"), EINVAL, "no value");
    join_thread(start_thread(other_thread, NULL));
    CHECK(!stats_now().running);
    SUCCEEDS(profiler_start("cpu.prof"));
    SUCCEEDS(profiler_stop());
}
