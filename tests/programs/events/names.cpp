// Calls C++ functions that only the full symbol table has.
namespace shop {
struct Till {
    __attribute__((noipa)) void ring(int) {}
    __attribute__((noipa)) void ring(double) {}
    __attribute__((noipa)) void open() {}
};
volatile long takings;
}

int main() {
    shop::Till till;
    for (int i = 0; i < 30; i++)
        till.ring(1), till.ring(1.0), till.ring(2.0), till.open(), shop::takings = i;
}
