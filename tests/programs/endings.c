// Uses 1.5 seconds of CPU time, or with a second argument 0.35, and then ends in the way its argument names.
// flags: -Wl,-z,now
#include "signals.h"
#include "alternate_stack.h"
#include <sys/resource.h>

STAGE(last_work)

static volatile int *volatile nowhere;

static void leave(int) { _exit(3); }

int main(int argc, char **argv) {
    const char *how = argv[1];
    CHECK(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
    if (!strcmp(how, "crash_handler")) {
        set_alternate_stack(one_signal_frame_and(1024));
        handle(SIGSEGV, leave, SA_ONSTACK);
    }
    burn_cpu(argc > 2 ? 0.25 : 1.4);
    last_work();
    if (!strcmp(how, "_exit")) _exit(3);
    if (!strcmp(how, "quick_exit")) quick_exit(3);
    if (!strcmp(how, "exec")) execle("/bin/sh", "sh", "-c", "exit 3", NULL, (char *[]){NULL});
    if (!strcmp(how, "abort")) abort();
    if (!strcmp(how, "segv") || !strcmp(how, "crash_handler")) *nowhere = 0;
    if (!strcmp(how, "sigterm")) raise(SIGTERM);
    if (!strcmp(how, "sigkill")) raise(SIGKILL);
    return 3;
}
