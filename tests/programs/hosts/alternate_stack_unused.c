// Sets an alternate stack that no handler asks for, and expects its memory never to be written.
#include "signals.h"
#include "alternate_stack.h"

STAGE(sampled_meanwhile)

static void work(int) { burn_cpu(0.01); }

static void *set_and_watch(void *unused) {
    stack_t stack = set_alternate_stack(1 << 16);
    memset(stack.ss_sp, 0x5a, stack.ss_size);
    sampled_meanwhile();
    CHECK(raise(SIGUSR1) == 0 && raise(SIGPROF) == 0);
    for (size_t i = 0; i < stack.ss_size; i++)
        CHECK(((volatile char *)stack.ss_sp)[i] == 0x5a);
    return unused;
}

int main(void) {
    handle(SIGUSR1, work, 0);
    handle(SIGPROF, work, 0);
    set_and_watch(NULL);
    join_thread(start_thread(set_and_watch, NULL));
    return ok();
}
