// One frame in a library of its own.
// flags: -shared -fPIC
#include <stdint.h>

uint64_t relay(uint64_t (*work)(uint64_t), uint64_t x) { return work(x) + 1; }
