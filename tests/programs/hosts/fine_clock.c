// Times short work with clock(). A CPU timer on the whole process would make it move only in ticks.
#include "stage.h"

STAGE(sampled_first)

static void *measure(void *unused) {
    int moved = 0;
    for (int i = 0; i < 500; i++) {
        clock_t before = clock();
        burn(20000);
        moved += clock() > before;
    }
    CHECK(moved > 450);
    return unused;
}

int main(void) {
    sampled_first();
    measure(NULL);
    join_thread(start_thread(measure, NULL));
    return ok();
}
