// Prints how many threads of the profile that it was started with have perf, and how many a timer. It has no child.
#include "api.h"

int main(void) {
    burn_for(0.02);
    CHECK(waitpid(-1, NULL, __WALL | WNOHANG) == -1 && errno == ECHILD);
    printf("%u %u\n", stats_now().perf_threads, stats_now().timer_threads);
}
