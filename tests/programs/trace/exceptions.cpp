// flags: -Wl,-z,now
// An exception that passes a destructor on its way to the handler.
#include "traced.h"
#include <unistd.h>

extern "C" {
KEPT void cleaned(void) { sink = 1; }
KEPT void caught(void) { sink = 2; }

KEPT void thrower(int depth) {
    if (depth == 0) throw 7;
    if (depth > 0) thrower(depth - 1);
    sink = 3;
}

KEPT void guarded(void) {
    struct Guard {
        ~Guard() { cleaned(); }
    } guard;
    thrower(2);
}

KEPT void catcher(void) {
    try {
        guarded();
    } catch (int) {
        caught();
    }
    sink = 4;
}
}

int main() {
    // The first one binds symbols, which takes long to step through.
    catcher();
    MARKER();
    catcher();
    _exit(0);
}
