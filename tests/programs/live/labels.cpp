// Works under labels: set before the profile starts, switched far more often than it samples, and past the limits.
#include "api/api.h"
#include <string>
#include <vector>

WORK(unlabelled, 0.1)

static uint32_t set_of(std::vector<profiler_label> labels) {
    uint32_t set;
    SUCCEEDS(profiler_labels_create(labels.data(), labels.size(), &set));
    return set;
}

static pthread_barrier_t started;

static void *early(void *) {
    sigprof::LabelScope scope(set_of({{"route", "/early"}}));
    pthread_barrier_wait(&started);
    pthread_barrier_wait(&started);
    burn_cpu(0.1);
    usleep(200000);
    return nullptr;
}

static void refusals() {
    uint32_t set;
    profiler_label empty = {"", "x"}, null = {"a", nullptr}, ours = {"thread", "x"}, twice[] = {{"a", "1"}, {"a", "2"}};
    FAILS(profiler_labels_create(&empty, 1, &set), EINVAL, "no key");
    FAILS(profiler_labels_create(&null, 1, &set), EINVAL, "is NULL");
    FAILS(profiler_labels_create(&ours, 1, &set), EINVAL, "sigprof sets");
    FAILS(profiler_labels_create(twice, 2, &set), EINVAL, "twice");
    FAILS(profiler_labels_create(nullptr, 1, &set), EINVAL, "is NULL");
    CHECK(set_of({}) == 0 && set_of({{"a", ""}}) == 0);
}

// Returns the set that stands for all that do not fit.
static uint32_t exhaust(uint32_t known) {
    uint32_t overflow = set_of({{"long", std::string(513, 'x').c_str()}});
    int count = 0;
    while (set_of({{"request", std::to_string(count).c_str()}}) != overflow)
        count++;
    CHECK(count > 65000 && count < 65536);
    CHECK(set_of({{"tenant", "b"}, {"route", "/search"}}) == known);
    return overflow;
}

int main(int, char **arguments) {
    CHECK(profiler_labels_swap(0) == 0);
    refusals();
    pthread_barrier_init(&started, nullptr, 2);
    pthread_t thread = start_thread(early, nullptr);
    uint32_t search = set_of({{"route", "/search"}, {"tenant", "b"}}), login = set_of({{"route", "/login"}});
    uint32_t overflow = exhaust(search);
    pthread_barrier_wait(&started);
    SUCCEEDS(profiler_start(arguments[1]));
    pthread_barrier_wait(&started);
    join_thread(thread);

    double end = read_clock(CLOCK_THREAD_CPUTIME_ID) + 0.4;
    while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end)
        for (int i = 0; i < 100; i++) {
            uint64_t rounds = 5000 + rand() % 5000;
            sigprof::LabelScope outer(search);
            burn(2 * rounds);
            {
                sigprof::LabelScope inner(login);
                burn(rounds);
            }
            burn(rounds);
        }
    CHECK(profiler_labels_swap(overflow) == 0);
    burn_cpu(0.1);
    // A number that is no set's.
    CHECK(profiler_labels_swap(0xfffffff0) == overflow);
    unlabelled();
    SUCCEEDS(profiler_stop());
    return ok();
}
