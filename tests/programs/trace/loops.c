// Many branches and few calls: a sieve, and a sort by insertion.
#include "traced.h"

KEPT static void one_round(void) {
    static volatile int numbers[60];
    static volatile char is_composite[600];
    for (int prime = 2; prime < 25; prime++)
        for (int multiple = prime * prime; multiple < 600; multiple += prime) is_composite[multiple] = 1;
    for (int count = 0; count < 60; count++) {
        int number = count * 37 % 61, at = count;
        for (; at > 0 && numbers[at - 1] > number; at--) numbers[at] = numbers[at - 1];
        numbers[at] = number;
    }
    sink += numbers[7] + is_composite[91];
}

int main(int count, char **arguments) {
    (void)arguments;
    MARKER();
    for (int round = 0; round <= count; round++) one_round();
    return 0;
}
