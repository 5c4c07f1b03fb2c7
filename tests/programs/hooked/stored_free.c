// A library's constructor stores the address of `free` on the heap, and the program frees every block through it.
#ifdef PLUGIN
#include <stdlib.h>
void (**release)(void *);
__attribute__((constructor)) static void store(void) { *(release = malloc(sizeof *release)) = free; }
#else
#include "host.h"
extern void (**release)(void *);

int main(void) {
    static void *blocks[1000];
    for (int round = 0; round < 200; round++) {
        for (size_t i = 0; i < COUNT(blocks); i++) blocks[i] = malloc(10000);
        for (size_t i = 0; i < COUNT(blocks); i++) (*release)(blocks[i]);
    }
    return ok();
}
#endif
