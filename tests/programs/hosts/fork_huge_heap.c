// Forks with so many pages that fork outlasts the sampling period. A pending signal makes the
// kernel start the fork again, so a profiler that signals in system calls never lets it finish.
#include "stage.h"
#include <sys/mman.h>

STAGE(sampled_afterwards)

int main(void) {
    size_t size = 512 << 20;
    char *heap = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(heap != MAP_FAILED);
    madvise(heap, size, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < size; i += 4096)
        heap[i] = 1;
    for (int i = 0; i < 8; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit(heap[size - 4096]);
        expect_exit(child, 1);
    }
    sampled_afterwards();
    return ok();
}
