// Starts programs as libuv does: fork, every signal back to its default, exec. No signal of ours may kill them.
#include "signals.h"

int main(void) {
    burn_cpu(0.03);
    for (int i = 0; i < 300; i++) {
        sigset_t all = every_signal(), old;
        CHECK(pthread_sigmask(SIG_BLOCK, &all, &old) == 0);
        pid_t child = fork();
        if (child == 0) {
            for (int number = 1; number < 32; number++)
                signal(number, SIG_DFL);
            change_mask(SIG_UNBLOCK, all);
            burn(200000);
            execle("/bin/true", "true", NULL, (char *[]){NULL});
            _exit(1);
        }
        change_mask(SIG_SETMASK, old);
        expect_exit(child, 0);
    }
    return ok();
}
