// Passes on an ignored SIGPROF through system and popen, whose spawn is inside libc.
#include "signals.h"

int main(void) {
    burn_cpu(0.03);
    handle(SIGPROF, SIG_IGN, 0);
    // Otherwise the shell would have our handler too.
    CHECK(unsetenv("LD_PRELOAD") == 0);
    const char *command = "kill -PROF $$";
    CHECK(system(command) == 0 && pclose(popen(command, "r")) == 0);
    return ok();
}
