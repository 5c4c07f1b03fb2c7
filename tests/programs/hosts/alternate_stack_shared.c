// Gives all its threads the same alternate stack, which is only meant for a crash handler.
#include "signals.h"
#include "alternate_stack.h"

STAGE(sampled_while_sharing)

static stack_t stack;

static void on_crash(int) { CHECK(!"a thread crashed"); }

static void *worker(void *index) {
    CHECK(sigaltstack(&stack, NULL) == 0);
    // Each has its own result, so a thread that resumes with another's registers is noticed.
    uint64_t rounds = 50000 + (uintptr_t)index, expected = burn(rounds);
    FOR_SECONDS(0.6) CHECK(burn(rounds) == expected);
    sampled_while_sharing();
    return index;
}

int main(void) {
    stack = set_alternate_stack(1 << 16);
    handle(SIGSEGV, on_crash, SA_ONSTACK);
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT(threads); i++)
        threads[i] = start_thread(worker, (void *)i);
    for (size_t i = 0; i < COUNT(threads); i++)
        CHECK(join_thread(threads[i]) == (void *)i);
    return ok();
}
