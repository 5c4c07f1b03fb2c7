// Preloaded, it fails some small allocations outside the main thread, as if the host kept taking the last memory.
// The endpoint's look for headroom is larger, and succeeds. They fail only while the file "short" exists.
#include "host.h"

void *__libc_malloc(size_t), *__libc_realloc(void *, size_t);

static int fails(size_t size) {
    static _Atomic unsigned calls;
    return gettid() != getpid() && size < 4096 && ++calls % 19 == 0 && access("short", F_OK) == 0;
}

void *malloc(size_t size) { return fails(size) ? NULL : __libc_malloc(size); }
void *realloc(void *block, size_t size) { return fails(size) ? NULL : __libc_realloc(block, size); }
