// Starts with NULL and never stops. Prints its process id.
#include "api.h"

WORK(work, 0.3)

int main(void) {
    SUCCEEDS(profiler_start(NULL));
    work();
    printf("%d", getpid());
}
