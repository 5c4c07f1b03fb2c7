// Frees coroutine stacks that lie right below a thread's, with no guard page between.
// A profiler must not take them for a part of that stack.
#include "guardless_stacks.h"

STAGE(sampled_afterwards)

enum { THREAD_STACK = 256 << 10 };

static void *run_below_own_stack(void *) {
    pthread_attr_t attributes;
    void *bottom;
    size_t size;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
    CHECK(pthread_attr_getstack(&attributes, &bottom, &size) == 0);
    return run_coroutines(map_below(bottom, ALL_STACKS));
}

int main(void) {
    pthread_t thread;
    pthread_attr_t attributes;
    CHECK(pthread_attr_init(&attributes) == 0 && pthread_attr_setguardsize(&attributes, 0) == 0);
    CHECK(pthread_create(&thread, &attributes, run_below_own_stack, NULL) == 0);
    join_thread(thread);

    char *memory = map_below(NULL, ALL_STACKS + THREAD_STACK);
    CHECK(pthread_attr_setstack(&attributes, memory + ALL_STACKS, THREAD_STACK) == 0);
    CHECK(pthread_create(&thread, &attributes, run_coroutines, memory) == 0);
    join_thread(thread);
    sampled_afterwards();
    return ok();
}
