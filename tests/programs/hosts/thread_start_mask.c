// Gives threads their masks by inheritance and by attribute. Each must see its own, and be sampled.
#include "signals.h"

STAGE(sampled_with_mask_from_attribute)

static void *report_mask(void *works) {
    if (works)
        sampled_with_mask_from_attribute();
    return (void *)(intptr_t)(is_blocked(SIGPROF) | is_blocked(SIGSTKFLT) << 1);
}

static intptr_t mask_given(sigset_t set, void *works) {
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(pthread_attr_init(&attributes) == 0 && pthread_attr_setsigmask_np(&attributes, &set) == 0);
    CHECK(pthread_create(&thread, &attributes, report_mask, works) == 0);
    return (intptr_t)join_thread(thread);
}

int main(void) {
    CHECK(mask_given(every_signal(), "works") == 3);
    change_mask(SIG_SETMASK, every_signal());
    CHECK(join_thread(start_thread(report_mask, NULL)) == (void *)3);
    change_mask(SIG_SETMASK, only(SIGPROF));
    CHECK(join_thread(start_thread(report_mask, NULL)) == (void *)1);
    CHECK(mask_given(only(SIGHUP), NULL) == 0);
    return ok();
}
