// Unmaps an alternate stack that is still set, which is harmless while no handler asks for it.
#include "stage.h"
#include "alternate_stack.h"

STAGE(sampled_in_main)
STAGE(sampled_in_thread)

static void set_and_unmap(void) {
    stack_t stack = set_alternate_stack(1 << 16);
    CHECK(munmap(stack.ss_sp, stack.ss_size) == 0);
}

static void *worker(void *unused) {
    set_and_unmap();
    sampled_in_thread();
    return unused;
}

int main(void) {
    join_thread(start_thread(worker, NULL));
    set_and_unmap();
    sampled_in_main();
    return ok();
}
