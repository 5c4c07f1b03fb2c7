// Brings its own malloc, which spends its time holding a lock and takes that lock around fork.
// A profiler must not allocate in its handler or in a fork handler.
#include "stage.h"
#include <stdatomic.h>

STAGE(sampled_inside_malloc)

static _Alignas(16) char arena[64 << 20];
static size_t used;
static pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static atomic_int is_slow;

static void lock(void) { CHECK(pthread_mutex_lock(&mutex) == 0); }
static void unlock(void) { CHECK(pthread_mutex_unlock(&mutex) == 0); }
static void reset_lock(void) { mutex = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP; }

void *memalign(size_t alignment, size_t size) {
    lock();
    if (atomic_exchange(&is_slow, 0))
        sampled_inside_malloc();
    char *block = (char *)(((uintptr_t)arena + used + 16 + alignment - 1) & -alignment);
    used = block + size - arena;
    CHECK(used < sizeof arena);
    memcpy(block - sizeof size, &size, sizeof size);
    unlock();
    return block;
}

__attribute__((noipa)) void *malloc(size_t size) { return memalign(16, size); }
void *calloc(size_t count, size_t size) { return memalign(16, count * size); }
void *aligned_alloc(size_t alignment, size_t size) { return memalign(alignment, size); }
int posix_memalign(void **block, size_t alignment, size_t size) { return *block = memalign(alignment, size), 0; }

void free(void *block) {
    lock();
    CHECK(!block || (uintptr_t)block - (uintptr_t)arena < sizeof arena);
    unlock();
}

void *realloc(void *old, size_t size) {
    size_t old_size = old ? ((size_t *)old)[-1] : 0;
    return memcpy(malloc(size), old ? old : arena, old_size < size ? old_size : size);
}

static void *allocate_slowly(void *) {
    is_slow = 1;
    return malloc(100);
}

int main(void) {
    CHECK(pthread_atfork(lock, unlock, reset_lock) == 0);
    for (int i = 0; i < 4; i++) {
        pthread_t thread = start_thread(allocate_slowly, NULL);
        pid_t child = fork();
        if (child == 0)
            burn_cpu(0.01), exit(0);
        expect_exit(child, 0);
        join_thread(thread);
    }
    return ok();
}
