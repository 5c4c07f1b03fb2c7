// Works in a handler that blocks nothing, and whose locals take the rest of an 8 KB alternate stack.
// flags: -Wl,-z,now
#include "crowded_handler.h"

int main(void) {
    run_crowded_handler(8 << 10, 3000, SA_NODEFER);
    return ok();
}
