// An ordinary user of gperftools. With an argument it starts that profile itself.
#include "api.h"
#include <gperftools/profiler.h>

WORK(work, 0.2)

int main(int argc, char **argv) {
    CHECK(argc == 1 || ProfilerStart(argv[1]));
    CHECK(ProfilingIsEnabledForAllThreads());
    work();
    if (argc > 1)
        ProfilerStop();
}
