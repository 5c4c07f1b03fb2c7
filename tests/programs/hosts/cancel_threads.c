// Cancels busy threads, both at cancellation points and anywhere. Cleanup must run, a thread must
// not end inside the profiler, and the profiler must add no cancellation point.
// flags: -fexceptions -fasynchronous-unwind-tables
#include "signals.h"
#include <stdatomic.h>

STAGE(sampled_with_cancellation_pending)
STAGE(sampled_afterwards)

static atomic_int is_ready, cleanups, got_through;

static void clean_up(void *) { cleanups++; }

static void *deferred(void *unused) {
    pthread_cleanup_push(clean_up, NULL);
    for (is_ready = 1;; pthread_testcancel())
        burn(20000);
    pthread_cleanup_pop(0);
    return unused;
}

static void *asynchronous(void *changes_mask) {
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    if (changes_mask)
        change_mask(SIG_BLOCK, every_signal());
    for (is_ready = 1;;)
        burn(20000);
    return NULL;
}

// Works for long enough that the profile is saved from this thread.
static void *cancels_itself(void *unused) {
    pthread_cancel(pthread_self());
    for (int i = 0; i < 5; i++)
        sampled_with_cancellation_pending();
    got_through = 1;
    pthread_testcancel();
    return unused;
}

static void cancel(void *(*body)(void *), void *argument) {
    is_ready = 0;
    pthread_t thread = start_thread(body, argument);
    while (!is_ready)
        usleep(100);
    usleep(rand() % 2000);
    CHECK(pthread_cancel(thread) == 0 && join_thread(thread) == PTHREAD_CANCELED);
}

int main(void) {
    for (int i = 0; i < 50; i++)
        cancel(deferred, NULL), cancel(asynchronous, NULL), cancel(asynchronous, "masked");
    CHECK(cleanups == 50);
    CHECK(join_thread(start_thread(cancels_itself, NULL)) == PTHREAD_CANCELED && got_through);
    sampled_afterwards();
    return ok();
}
