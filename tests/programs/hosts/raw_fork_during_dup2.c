// Starts programs from _Fork, which runs no fork handlers, while another thread is inside dup2.
#include "stage.h"

static void *redirect(void *) {
    for (;;)
        CHECK(dup2(0, 9) == 9);
}

int main(void) {
    burn_cpu(0.03);
    start_thread(redirect, NULL);
    for (int i = 0; i < 100; i++) {
        pid_t child = _Fork();
        if (child == 0)
            execl("/bin/true", "true", NULL), _exit(127);
        expect_exit(child, 0);
    }
    return ok();
}
