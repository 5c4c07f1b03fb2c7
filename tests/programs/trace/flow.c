// Every kind of branch, a lazily bound call, the vDSO, and more calls than the processor remembers.
#include "traced.h"
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

KEPT static void leaf(void) { sink++; }

KEPT static void tail_caller(void) {
    sink++;
    leaf();
}

KEPT static void descend(int depth) {
    if (depth > 0) descend(depth - 1);
    sink++;
}

KEPT __attribute__((cold)) static void rare(void) { sink--; }

KEPT static void has_cold_part(int number) {
    if (number == 3) {
        rare();
        sink *= 3;
        rare();
    }
    sink++;
}

KEPT static void choose(int number) {
    switch (number) {
    case 0: sink += 3; break;
    case 1: sink *= 5; break;
    case 2: sink ^= 7; break;
    case 3: sink -= 11; break;
    case 4: sink <<= 1; break;
    case 5: leaf(); break;
    }
}

// What compilers seldom write: a call to the next instruction, prefixes, `loop`, and a conditional tail call.
void oddities(void);
__asm__(".text\n .type oddities, @function\n oddities:\n"
        "call 1f\n 1: pop %rax\n"
        "lea -64(%rsp), %rdi\n mov $5, %ecx\n rep stosb\n"
        "mov $3, %ecx\n 2: loop 2b\n jrcxz 3f\n nop\n"
        "3: lea 4f(%rip), %rax\n notrack jmp *%rax\n nop\n"
        "4: bnd call odd_end\n xor %eax, %eax\n jnz odd_end\n bnd jz odd_end\n ud2\n"
        ".size oddities, . - oddities\n"
        ".type odd_end, @function\n odd_end: rep ret\n .size odd_end, . - odd_end\n");

static int compare(const void *one, const void *other) { return *(const int *)one - *(const int *)other; }

KEPT static void one_round(void) {
    void (*volatile indirect)(void) = tail_caller;
    int numbers[] = {5, 3, 9, 1, 7, 2, 8};
    for (int number = 0; number < 7; number++) {
        choose(number);
        has_cold_part(number);
        indirect();
    }
    descend(80);
    oddities();
    qsort(numbers, 7, sizeof *numbers, compare);
    sink += getppid();
}

int main(int count, char **arguments) {
#ifdef MARKED
    MARKER();
#endif
    struct timespec now;
    // The precise clocks start over whenever the kernel ticks, which a stepped program is too slow to escape.
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    sink += strlen(arguments[0]);
    for (int round = 0; round < count + 3; round++) one_round();
    return 0;
}
