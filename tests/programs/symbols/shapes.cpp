// Names that need demangling, or that only DWARF's scopes can give.
#include "spin.h"

namespace shapes {
namespace {
struct Helper {
    __attribute__((always_inline)) void measure() { SPIN(); }
};
} // namespace

template <typename Number> struct Circle {
    __attribute__((always_inline)) Number inlined(Number scale) const {
        Helper().measure();
        return scale;
    }
    __attribute__((noipa)) Number area(Number scale, const char *) const { return inlined(scale) + 1; }
};

// GCC makes a copy of it without the unused parameter.
static __attribute__((noinline)) int cloned(int unused, int used) {
    SPIN();
    return used;
}
} // namespace shapes

int main(int count, char **) {
    return shapes::Circle<int>().area(0, "") + shapes::cloned(count, count) - 2;
}
