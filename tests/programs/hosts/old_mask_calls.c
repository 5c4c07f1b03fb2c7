// Blocks SIGPROF through System V's and BSD's calls, which do not go through sigprocmask.
// flags: -Wno-deprecated-declarations
#include "signals.h"

STAGE(sampled_after_sighold)
STAGE(sampled_after_sigset_hold)
STAGE(sampled_after_sigsetmask)

static void *with_sighold(void *unused) {
    CHECK(sighold(SIGPROF) == 0 && is_blocked(SIGPROF) && !is_blocked(SIGSTKFLT));
    sampled_after_sighold();
    CHECK(!is_pending(SIGPROF) && sigrelse(SIGPROF) == 0);
    CHECK(!is_blocked(SIGPROF) && !is_blocked(SIGSTKFLT));
    return unused;
}

static void *with_sigset(void *unused) {
    CHECK(sigset(SIGPROF, SIG_HOLD) == SIG_DFL && is_blocked(SIGPROF));
    sampled_after_sigset_hold();
    CHECK(sigset(SIGPROF, SIG_DFL) == SIG_HOLD && !is_blocked(SIGPROF));
    return unused;
}

static void *with_sigsetmask(void *unused) {
    int old = sigblock(~0);
    CHECK(is_blocked(SIGPROF) && is_blocked(SIGSTKFLT));
    sampled_after_sigsetmask();
    CHECK(sigsetmask(old) & 1 << (SIGPROF - 1));
    CHECK(!is_blocked(SIGPROF) && !is_blocked(SIGSTKFLT));
    return unused;
}

int main(void) {
    join_thread(start_thread(with_sighold, NULL));
    join_thread(start_thread(with_sigset, NULL));
    join_thread(start_thread(with_sigsetmask, NULL));
    return ok();
}
