// Knows nothing of any profiler. Prints its process id.
#include "api.h"

WORK(work, 0.2)

int main(void) {
    work();
    printf("%d", getpid());
}
