// Shows the blocks of an allocator that is part of the program in heap profiles.
//
//     cc -O2 -g examples/own_allocator.c -lsigprof -o own_allocator
//     sigprof record --heap=4k ./own_allocator

#include <sigprof.h>
#include <stdio.h>

enum { BLOCKS = 100000 };

static union block {
    union block *next;
    char bytes[256];
} pool[BLOCKS], *free_list;
static size_t used;

static void *pool_allocate(void) {
    union block *block = free_list ? free_list : used < BLOCKS ? &pool[used++] : NULL;
    if (free_list) free_list = block->next;
    profiler_heap_allocated(block, sizeof *block);
    return block;
}

static void pool_free(void *pointer) {
    union block *block = pointer;
    profiler_heap_freed(block);
    block->next = free_list;
    free_list = block;
}

__attribute__((noinline)) static void answer_request(void) { pool_free(pool_allocate()); }

__attribute__((noinline)) static int cache_answer(void) { return pool_allocate() != NULL; }

int main(void) {
    int cached = 0;
    for (int request = 0; request < BLOCKS / 2; request++) {
        answer_request();
        cached += cache_answer();
    }
    printf("%d answers are cached\n", cached);
    return 0;
}
