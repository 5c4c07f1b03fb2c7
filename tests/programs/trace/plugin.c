// flags: -shared -fPIC -nostartfiles
// A library that runs only when it is called.
#include "traced.h"

KEPT static void WORK(void) { sink++; }

void run_plugin(void) {
    for (int round = 0; round < ROUNDS; round++) WORK();
    NO_TAIL_CALL();
}
