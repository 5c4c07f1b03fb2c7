// Handles SIGPROF, and takes a backtrace in another handler whose signal is pending together with it.
#include "signals.h"
#include <execinfo.h>

static void *caller;
static volatile int has_seen_caller;

static void ignore(int) {}

static void look_for_caller(int) {
    void *frames[32];
    for (int i = 0, depth = backtrace(frames, COUNT(frames)); i < depth; i++)
        has_seen_caller |= frames[i] == caller;
}

__attribute__((noipa)) static void take_both(void) {
    caller = __builtin_return_address(0);
    change_mask(SIG_BLOCK, every_signal());
    CHECK(raise(SIGPROF) == 0 && raise(SIGWINCH) == 0);
    change_mask(SIG_UNBLOCK, every_signal());
    __asm__ volatile("");
}

int main(void) {
    // The first one loads a library.
    backtrace(&caller, 1);
    handle(SIGPROF, ignore, 0);
    handle(SIGWINCH, look_for_caller, 0);
    take_both();
    CHECK(has_seen_caller);
    burn_cpu(0.03);
    return ok();
}
