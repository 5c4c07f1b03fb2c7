// The filter runs on the sampled thread, and ends with its profile.
#include "api.h"
#include <gperftools/profiler.h>

WORK(wanted, 0.2)
WORK(unwanted, 0.2)

static __thread int is_wanted;
static int token;

static int filter(void *arg) {
    CHECK(arg == &token);
    return is_wanted;
}

static void *other_thread(void *arg) {
    is_wanted = 1;
    wanted();
    return arg;
}

int main(void) {
    struct ProfilerOptions options = {filter, &token};
    CHECK(ProfilerStartWithOptions("filtered.prof", &options));
    pthread_t other = start_thread(other_thread, NULL);
    unwanted();
    join_thread(other);
    ProfilerStop();

    CHECK(ProfilerStartWithOptions("unfiltered.prof", NULL));
    unwanted();
    ProfilerStop();
}
