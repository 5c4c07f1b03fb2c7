// Replaces itself through each exec function in turn, after a call of it that fails.
// Arguments and environment must arrive whole, also those that execl passes on the stack.
#include "stage.h"
#include <fcntl.h>

STAGE(sampled_after_failed_execs)

enum { VARIANTS = 9 };
#define WORDS "a", "b", "c", "d", "e", "f", "g", "h"

static int execute(int variant, char *path) {
    char next[] = {'1' + variant, 0}, *arguments[] = {path, next, WORDS, NULL}, *environment[1024] = {"GIVEN=1"};
    unsetenv("GIVEN");
    for (size_t i = 0; environ[i] && i + 2 < COUNT(environment); i++)
        environment[i + 1] = environ[i];
    switch (variant) {
    case 0: return execl(path, path, next, WORDS, NULL);
    case 1: return execlp(path, path, next, WORDS, NULL);
    case 2: return execv(path, arguments);
    case 3: return execvp(path, arguments);
    case 4: return execle(path, path, next, WORDS, NULL, environment);
    case 5: return execve(path, arguments, environment);
    case 6: return execvpe(path, arguments, environment);
    case 7: return execveat(AT_FDCWD, path, arguments, environment, 0);
    default: return fexecve(open(path, O_RDONLY | O_CLOEXEC), arguments, environment);
    }
}

int main(int argc, char **argv) {
    int done = argc > 1 ? atoi(argv[1]) : 0;
    if (done == 0) {
        for (int variant = 0; variant < VARIANTS; variant++)
            CHECK(execute(variant, "/dev/null") == -1 && errno == EACCES);
        sampled_after_failed_execs();
    } else {
        const char *words[] = {WORDS};
        CHECK(argc == 2 + COUNT(words) && !!getenv("GIVEN") == (done > 4));
        for (size_t i = 0; i < COUNT(words); i++)
            CHECK(strcmp(argv[2 + i], words[i]) == 0);
    }
    if (done == VARIANTS)
        return ok();
    burn_cpu(0.01);
    return execute(done, argv[0]);
}
