// Sets SA_ONSTACK but no alternate stack, as CPython does, so its handler has the whole thread stack.
#include "signals.h"

STAGE(sampled_afterwards)

static void use_a_megabyte(int) {
    volatile char buffer[1 << 20];
    for (size_t i = sizeof buffer; i > 0; i -= 256)
        buffer[i - 1] = 1;
    burn_cpu(0.02);
}

int main(void) {
    handle(SIGPROF, use_a_megabyte, SA_ONSTACK);
    raise(SIGPROF);
    handle(SIGUSR1, use_a_megabyte, SA_ONSTACK);
    raise(SIGUSR1);
    CHECK(action_of(SIGUSR1).sa_flags & SA_ONSTACK);
    sampled_afterwards();
    return ok();
}
