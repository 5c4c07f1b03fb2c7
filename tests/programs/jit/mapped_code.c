// Lists its code in /tmp/perf-PID.map, and prints that path. The arguments are a scenario and a name.
#include "jit/jit.h"

static char path[64];

static void list(FILE *map, void *code, const char *name) {
    fprintf(map, "%lx %x %s\n", (unsigned long)code, CODE_BYTES, name);
}

static FILE *open_map(const char *mode) {
    FILE *map = fopen(path, mode);
    CHECK(map != NULL);
    return map;
}

int main(int count, char **arguments) {
    CHECK(count == 3);
    const char *scenario = arguments[1], *name = arguments[2];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    char *space = code_space(3);
    void *outer = emit(space, 0), *inner = emit(space, 1), *unlisted = emit(space, 2);

    // The next program has the same id, as a process does when ids come round again.
    if (strcmp(scenario, "before") == 0) {
        FILE *map = open_map("w");
        list(map, outer, "stale");
        list(map, inner, "stale");
        list(map, unlisted, "stale");
        CHECK(fclose(map) == 0);
        CHECK(execl(arguments[0], arguments[0], name, "fresh", NULL) == 0);
    }
    dprintf(1, "%s\n", path);
    if (strcmp(scenario, "silent") == 0) {
        run(outer, inner, 0.1);
        return 0;
    }
    FILE *map = open_map(strcmp(scenario, "append") == 0 ? "a" : "w");
    // Otherwise `exit` writes it.
    if (strcmp(scenario, "buffered") != 0)
        CHECK(setvbuf(map, NULL, _IOLBF, 0) == 0);
    fprintf(map, "0x%lX 0x%X outer \xff\t<a; b>\r\nnonsense\n\n", (unsigned long)outer, CODE_BYTES);
    list(map, inner, name);
    run(outer, inner, 0.1);
    if (strcmp(scenario, "reuse") == 0) {
        fprintf(map, "%0100000d 1 a line that is too long\nffffffffffffffff 10 wraps\n", 1);
        list(map, inner, "second");
        run(outer, inner, 0.2);
        list(map, inner, "never run");
    }
    fprintf(map, "%lx %x a torn li", (unsigned long)unlisted, CODE_BYTES);
    run(outer, unlisted, 0.05);
    return 0;
}
