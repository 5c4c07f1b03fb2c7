// Starts threads one after another, and each works for a few periods of 50 us.
#include "host.h"

static void *work(void *unused) {
    burn(100000);
    return unused;
}

int main(void) {
    for (int i = 0; i < 20000; i++) join_thread(start_thread(work, NULL));
}
