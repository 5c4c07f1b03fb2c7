// Works in a handler whose locals take most of a 16 KB alternate stack.
// flags: -Wl,-z,now
#include "crowded_handler.h"

int main(void) {
    run_crowded_handler(16 << 10, 10000, 0);
    return ok();
}
