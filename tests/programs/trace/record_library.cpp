// Triggers in a library.
// flags: -shared -fPIC
namespace shop {
__attribute__((noipa)) int pay(int amount) { return amount + 1; }
__attribute__((noipa)) int pay(double amount) { return amount * 2; }
}  // namespace shop

extern "C" int in_library() { return shop::pay(1.5); }
