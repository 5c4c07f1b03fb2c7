// One thread runs code with no unwind tables, with old return addresses into a plugin on its stack,
// while another keeps loading and unloading that plugin. A profiler that guesses a caller must not
// rely on the caller's library staying mapped.
#ifdef PLUGIN
// Its frame is described by an expression, so that an unwinder goes back to the table each time.
__asm__(".pushsection .text\n"
        ".globl after_call\n"
        "    .cfi_startproc\n"
        "    .cfi_escape 0x0f, 2, 0x77, 8\n" // DW_CFA_def_cfa_expression: rsp + 8
        "    call *%rdi\n"
        "after_call:\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".popsection");
#else
#include "stage.h"
#include "no_tables.h"
#include <dlfcn.h>
#include <stdatomic.h>

STAGE(sampled_afterwards)

static atomic_uintptr_t return_address;
static atomic_bool is_done;

static void *spin(void *unused) {
    while (!is_done) {
        uintptr_t words[200], address = return_address;
        for (size_t i = 0; i < COUNT(words); i++)
            words[i] = address;
        spin_without_tables(200000, 0, words, COUNT(words));
    }
    return unused;
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    pthread_t spinner = start_thread(spin, NULL);
    FOR_SECONDS(0.8) {
        void *plugin = dlopen(argv[1], RTLD_NOW);
        CHECK(plugin && (return_address = (uintptr_t)dlsym(plugin, "after_call")));
        burn(10000);
        CHECK(dlclose(plugin) == 0);
    }
    is_done = 1;
    join_thread(spinner);
    sampled_afterwards();
    return ok();
}
#endif
