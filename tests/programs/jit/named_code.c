// Names its code through the C API. The arguments are a scenario and the profile's options.
#include "api/api.h"
#include "jit/jit.h"
#include <malloc.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { MANY = 200000, FIRST_SPARE = 2 };

static char *space;
static void *outer;
static atomic_bool is_over;

static void *compile(size_t slot, const char *name) {
    void *code = emit(space, slot);
    SUCCEEDS(profiler_code_add(code, CODE_BYTES, name));
    return code;
}

static void reuse(void) {
    void *inner = compile(1, "first");
    run(outer, inner, 0.1);
    SUCCEEDS(profiler_code_remove(inner));
    run(outer, inner, 0.05);
    run(outer, compile(1, "second one\n(\xff)"), 0.2);
    run(outer, compile(1, "replacement"), 0.1);
    compile(1, "never run");
}

__attribute__((noipa)) void nap(void) {
    CHECK(usleep(300000) == 0);
    __asm__ volatile("");
}

static void sleep_inside(void) {
    ((generated *)outer)(0, compile(1, "sleeper"), nap);
    compile(1, "never run");
}

static void bad_input(void) {
    FAILS(profiler_code_add(NULL, 1, "f"), EINVAL, "start is NULL");
    FAILS(profiler_code_add(outer, 0, "f"), EINVAL, "size above 0");
    FAILS(profiler_code_add(outer, SIZE_MAX, "f"), EINVAL, "not a range");
    FAILS(profiler_code_add(outer, 1, NULL), EINVAL, "name is NULL");
    FAILS(profiler_code_add(outer, 1, " "), EINVAL, "empty");
    FAILS(profiler_code_remove(NULL), EINVAL, "start is NULL");
    FAILS(profiler_code_remove((char *)outer + 1), ENOENT, "no named range");
    static char long_name[100000];
    memset(long_name, 'x', sizeof long_name - 1);
    run(outer, compile(1, long_name), 0.05);
}

static void *recompile(void *index) {
    char name[32];
    for (size_t round = 0; !is_over; round++) {
        size_t slot = FIRST_SPARE + round * 7919 % (MANY / 2) * 2 + (size_t)index;
        snprintf(name, sizeof name, "cold %zu", round);
        if (round % 2)
            SUCCEEDS(profiler_code_remove(space + slot * SLOT_BYTES));
        compile(slot, name);
    }
    return NULL;
}

// Other threads replace code all the time, also while this one forks.
static void churn(void) {
    for (size_t slot = 0; slot < MANY; slot++)
        compile(FIRST_SPARE + slot, "cold 0000000");
    size_t bytes_before = mallinfo2().uordblks;
    pthread_t threads[] = {start_thread(recompile, (void *)0), start_thread(recompile, (void *)1)};
    for (int round = 0; round < 10; round++) {
        char name[32];
        snprintf(name, sizeof name, "hot %d", round);
        run(outer, compile(1, name), 0.03);
        pid_t child = fork();
        if (child == 0) {
            run(outer, compile(1, "in child"), round == 0 ? 0.1 : 0);
            exit(0);
        }
        expect_exit(child, 0);
    }
    is_over = true;
    join_thread(threads[0]);
    join_thread(threads[1]);
    compile(1, "never run");
    CHECK(mallinfo2().uordblks < bytes_before + (2 << 20));
}

// So many names are sampled that the file's text moves, and fills pages.
static void many_names(void) {
    char name[200];
    for (int round = 0; round < 1000; round++) {
        snprintf(name, sizeof name, "function %0150d", round);
        run(outer, compile(1, name), 0.0003);
        if (round % 50 == 0)
            SUCCEEDS(profiler_flush());
    }
    raise(SIGKILL);
}

// Every other save runs into a limit on the file's size. Its names are then used again.
static void failing_writes(void) {
    char name[200];
    for (int round = 0; round < 40; round++) {
        struct stat status;
        CHECK(stat("out", &status) == 0);
        struct rlimit limit = {round % 2 ? RLIM_INFINITY : (rlim_t)status.st_size + 37 * round, RLIM_INFINITY};
        CHECK(setrlimit(RLIMIT_FSIZE, &limit) == 0);
        for (int index = 0; index < 10; index++) {
            snprintf(name, sizeof name, "function %0150d", round / 2 * 10 + index);
            run(outer, compile(1, name), 0.0005);
        }
        profiler_flush();
    }
    exit(0);
}

int main(int count, char **arguments) {
    CHECK(count == 3);
    space = code_space(FIRST_SPARE + MANY);
    outer = compile(0, "outer");
    SUCCEEDS(profiler_start(arguments[2]));
    const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"reuse", reuse}, {"sleep", sleep_inside}, {"bad_input", bad_input},
                     {"churn", churn}, {"many_names", many_names}, {"failing_writes", failing_writes}};
    for (size_t i = 0; i < COUNT(scenarios); i++)
        if (strcmp(arguments[1], scenarios[i].name) == 0)
            scenarios[i].run();
    SUCCEEDS(profiler_stop());
    return ok();
}
