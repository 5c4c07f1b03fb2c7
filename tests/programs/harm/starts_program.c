// starts_program PATH NAME: starts that program by each call there is. PATH leads to it, and so does NAME in $PATH.
// Prints how many calls that were.
#include "host.h"
#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>

static int calls;

#define IN_CHILD(make_child, call)                                                                                     \
    do {                                                                                                               \
        pid_t child = make_child();                                                                                    \
        if (child == 0)                                                                                                \
            call, _exit(127);                                                                                          \
        expect_exit(child, 0), calls++;                                                                                \
    } while (0)

static void spawn(const char *function, char *file, const posix_spawn_file_actions_t *actions) {
    __typeof__(posix_spawn) *call = dlsym(RTLD_DEFAULT, function);
    int child, status;
    if (call) {
        CHECK(call(&child, file, actions, NULL, (char *[]){file, NULL}, environ) == 0);
        CHECK(wait(&status) > 0 && status == 0);
        calls++;
    }
}

int main(int, char **argv) {
    char *path = argv[1], *name = argv[2], *arguments[] = {path, NULL};
    IN_CHILD(fork, execve(path, arguments, environ));
    IN_CHILD(vfork, execv(path, arguments));
    IN_CHILD(vfork, execvp(name, arguments));
    IN_CHILD(fork, execvpe(name, arguments, environ));
    IN_CHILD(fork, execl(path, path, NULL));
    IN_CHILD(fork, execlp(name, path, NULL));
    IN_CHILD(fork, execle(path, path, NULL, environ));
    IN_CHILD(fork, fexecve(open(path, O_PATH), arguments, environ));
    IN_CHILD(fork, execveat(open(".", O_PATH), path, arguments, environ, 0));
    spawn("posix_spawn", path, NULL), spawn("posix_spawnp", name, NULL);
    spawn("pidfd_spawn", path, NULL), spawn("pidfd_spawnp", name, NULL);

    // From elsewhere, the child comes back here in two steps.
    posix_spawn_file_actions_t actions;
    char *here = getcwd(NULL, 0);
    CHECK(posix_spawn_file_actions_init(&actions) == 0 && chdir("/usr") == 0);
    CHECK(posix_spawn_file_actions_addfchdir_np(&actions, open("/", O_PATH)) == 0);
    CHECK(posix_spawn_file_actions_addchdir_np(&actions, here + 1) == 0);
    spawn("posix_spawn", path, &actions), spawn("posix_spawnp", name, &actions);
    printf("%d\n", calls);
}
