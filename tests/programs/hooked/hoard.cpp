// Keeps 20 MiB in large blocks and 16 MiB in small ones, and frees 30 MiB. Over tcmalloc, it writes its two dumps.
// flags: -fno-optimize-sibling-calls
#include <cstdlib>
#include <fstream>
#include <gperftools/malloc_extension.h>
#include <string>

// MallocExtension::instance, which only tcmalloc has.
__attribute__((weak)) MallocExtension *extension() asm("_ZN15MallocExtension8instanceEv");

void *volatile block;

extern "C" __attribute__((noinline)) void hoard() {
    for (int i = 0; i < 20; i++) block = malloc(1 << 20);
}

extern "C" __attribute__((noinline)) void crumbs() {
    for (int i = 0; i < 1 << 18; i++) block = new char[64];
}

extern "C" __attribute__((noinline)) void churn() {
    for (int i = 0; i < 30; i++) free(block = calloc(1, 1 << 20));
}

int main() {
    hoard();
    crumbs();
    churn();
    if (!extension) return 0;
    std::string sample, growth;
    extension()->GetHeapSample(&sample);
    extension()->GetHeapGrowthStacks(&growth);
    std::ofstream("sample.heap") << sample;
    std::ofstream("growth.heap") << growth;
}
