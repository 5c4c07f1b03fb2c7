// Runs code that has no unwind tables, and prints how many pages of its variables anyone has read.
// flags: -g0 -fno-asynchronous-unwind-tables -fno-unwind-tables
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096, PAGES = 2048, PRESENT_BIT = 63 };

char variables[PAGES * PAGE] = {1};

int main(void) {
    while (clock() < CLOCKS_PER_SEC / 10) {
        for (volatile int i = 0; i < 100000; i++) {}
    }
    static uint64_t entries[PAGES];
    off_t offset = (uintptr_t)variables / PAGE * sizeof *entries;
    if (pread(open("/proc/self/pagemap", O_RDONLY), entries, sizeof entries, offset) != sizeof entries) return 1;
    // The kernel maps the neighbours of the pages at either end too.
    int present = 0;
    for (int i = PAGES / 4 + 1; i < PAGES * 3 / 4 - 1; i++) present += entries[i] >> PRESENT_BIT;
    printf("%d\n", present);
    return 0;
}
