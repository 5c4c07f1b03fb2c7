// Calls the functions of gperftools' own header that control a profile.
#include "api.h"
#include <gperftools/profiler.h>

WORK(before_flush, 0.2)
WORK(after_flush, 0.2)

static struct ProfilerState state_now(void) {
    struct ProfilerState state;
    memset(&state, 0xaa, sizeof state);
    ProfilerGetCurrentState(&state);
    return state;
}

static void check_off(void) {
    struct ProfilerState state = state_now();
    CHECK(!ProfilingIsEnabledForAllThreads());
    CHECK(!state.enabled && !state.start_time && !state.profile_name[0] && !state.samples_gathered);
}

static void *other_thread(void *arg) {
    ProfilerRegisterThread();
    after_flush();
    return arg;
}

int main(void) {
    ProfilerStop();
    ProfilerFlush();
    ProfilerGetCurrentState(NULL);
    CHECK(ProfilerStart(NULL) == 0 && ProfilerStart("missing/cpu.prof") == 0);
    check_off();

    // The name is not an option string or a template.
    time_t began = time(NULL);
    CHECK(ProfilerStart("a,b=%p.prof") == 1);
    CHECK(ProfilerStart("second.prof") == 0 && ProfilingIsEnabledForAllThreads());
    // These two do nothing in gperftools.
    ProfilerDisable();
    before_flush();
    ProfilerEnable();
    ProfilerFlush();
    CHECK(system("cp a,b=%p.prof flushed.prof") == 0);

    struct ProfilerState state = state_now();
    CHECK(state.enabled == 1 && strcmp(state.profile_name, "a,b=%p.prof") == 0);
    CHECK(state.start_time >= began && state.start_time <= time(NULL) + 1);
    CHECK(state.samples_gathered >= 10 && state.samples_gathered <= 30);
    join_thread(start_thread(other_thread, NULL));
    ProfilerStop();
    check_off();
}
