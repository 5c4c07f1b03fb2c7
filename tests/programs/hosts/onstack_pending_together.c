// Unblocks several pending signals at once, in the main thread and in a late one. The kernel stacks up their frames,
// and each handler needs more room than our stack has.
#include "signals.h"
#include "alternate_stack.h"

static const int numbers[] = {SIGHUP, SIGUSR1, SIGUSR2, SIGPROF, SIGWINCH};
static stack_t stack;
static volatile size_t handled;

static void use_much_stack(int number) {
    volatile char buffer[400 << 10];
    for (size_t i = sizeof buffer; i > 0; i -= 1024)
        buffer[i - 1] = 1;
    CHECK(is_blocked(number) && (stack.ss_size == 0 || is_within(stack, buffer)));
    handled++;
}

static void *take_all_at_once(void *unused) {
    for (int has_stack = 0; has_stack < 2; has_stack++) {
        stack = has_stack ? set_alternate_stack(4 << 20) : (stack_t){0};
        handled = 0;
        change_mask(SIG_BLOCK, every_signal());
        for (size_t i = 0; i < COUNT(numbers); i++)
            CHECK(raise(numbers[i]) == 0);
        change_mask(SIG_UNBLOCK, every_signal());
        CHECK(handled == COUNT(numbers));
    }
    return unused;
}

static void *idle(void *unused) { return pause(), unused; }

int main(void) {
    for (size_t i = 0; i < COUNT(numbers); i++)
        handle(numbers[i], use_much_stack, numbers[i] == SIGUSR2 ? 0 : SA_ONSTACK);
    take_all_at_once(NULL);
    for (int i = 0; i < 20; i++)
        start_thread(idle, NULL);
    join_thread(start_thread(take_all_at_once, NULL));
    burn_cpu(0.03);
    return ok();
}
