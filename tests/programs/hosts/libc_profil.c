// Profiles itself with profil, as gcc -pg does. libc then sets the action for SIGPROF by an internal call.
#include "signals.h"

STAGE(sampled_meanwhile)
STAGE(sampled_afterwards)

extern char __executable_start;

static unsigned short counts[1 << 14];

int main(void) {
    CHECK(profil(counts, sizeof counts, (size_t)&__executable_start, 0x10000) == 0);
    for (int i = 0; i < 4; i++)
        sampled_meanwhile();
    unsigned short *volatile none = NULL;
    CHECK(profil(none, 0, 0, 0) == 0);
    int total = 0;
    for (size_t i = 0; i < COUNT(counts); i++)
        total += counts[i];
    // It takes 100 samples a second. Ours would make them ten times as many.
    CHECK(total >= 15 && total <= 80);
    CHECK(action_of(SIGPROF).sa_handler == SIG_DFL);
    sampled_afterwards();
    return ok();
}
