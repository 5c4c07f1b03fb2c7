// The program behind the stored profiles in tests/cli/formats/released.
// It works, faults and sleeps under a label, and spins in generated code, once with a name and once without.
// flags: -fno-optimize-sibling-calls
#include <sigprof.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// `dec %rdi; jnz` back to it; `ret`
static const unsigned char countdown[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};

static void run_generated(const char *name) {
    void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, countdown, sizeof countdown);
    if (name) profiler_code_add(code, sizeof countdown, name);
    ((void (*)(long))code)(300000000);
}

int main(void) {
    uint32_t set;
    if (profiler_labels_create(&(struct profiler_label){"route", "/search"}, 1, &set) != 0) return 1;
    profiler_labels_swap(set);
    run_generated("named_code");
    volatile char *pages = mmap(NULL, 300 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int page = 0; page < 300; page++) pages[4096 * page] = 1;
    usleep(100000);
    profiler_labels_swap(0);
    run_generated(NULL);
    return 0;
}
