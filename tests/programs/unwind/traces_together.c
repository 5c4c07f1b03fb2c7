// Several threads ask for their first stack trace at the same moment. With an argument it is profiled too.
// It is built with no .eh_frame.
#include "host.h"
#include <gperftools/profiler.h>

enum { THREADS = 4 };

static int arrived;

__attribute__((noipa)) static void *trace(void *) {
    void *frames[2];
    for (__atomic_add_fetch(&arrived, 1, __ATOMIC_SEQ_CST); __atomic_load_n(&arrived, __ATOMIC_SEQ_CST) < THREADS;)
        ;
    CHECK(ProfilerGetStackTrace(frames, 2, 0, NULL) == 2 && frames[1] == __builtin_return_address(0));
    return NULL;
}

int main(int argc, char **argv) {
    CHECK(argc == 1 || ProfilerStart(argv[1]));
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_thread(trace, NULL);
    for (int i = 0; i < THREADS; i++)
        join_thread(threads[i]);
    return 0;
}
