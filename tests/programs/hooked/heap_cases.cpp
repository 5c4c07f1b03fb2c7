// heap_cases SCENARIO: allocates in ways whose true sums the test knows.
// flags: -std=c++17
#ifdef PLUGIN
__thread char large[8 << 20];
#else
#include "host.h"
#include <dlfcn.h>
#include <fenv.h>
#include <malloc.h>
#include <new>
#include <sigprof.h>
#include <string>

#define PART extern "C" __attribute__((noipa)) void
enum : size_t { KB = 1 << 10, MB = 1 << 20, TOO_MUCH = size_t(1) << 60 };

static void *keep(void *block) {
    CHECK(block);
    __asm__ volatile("" : : "r"(block) : "memory");
    return block;
}

struct alignas(256) Aligned { char bytes[KB]; };

// Twelve blocks of 1 KB.
static void each_function(bool frees) {
    void *aligned;
    CHECK(posix_memalign(&aligned, 64, KB) == 0);
    void *blocks[] = {malloc(KB), calloc(4, KB / 4), realloc(nullptr, KB), reallocarray(nullptr, 2, KB / 2), aligned,
                      aligned_alloc(64, KB), memalign(64, KB), valloc(KB)};
    char *array = new char[KB], *quiet = new (std::nothrow) char[KB];
    Aligned *one = new Aligned, *several = new Aligned[1];
    keep(array), keep(quiet), keep(one), keep(several);
    for (void *block : blocks) keep(block), frees ? free(block) : void();
    if (frees) delete[] array, delete[] quiet, delete one, delete[] several;
}

PART keeps() { each_function(false); __asm__ volatile(""); }
PART frees() { each_function(true); __asm__ volatile(""); }

PART fails() {
    void *block = keep(malloc(KB));
    volatile size_t size = TOO_MUCH;
    errno = 0;
    CHECK(!realloc(block, size) && errno == ENOMEM && !malloc(size) && !calloc(size, size));
    CHECK(!realloc(keep(malloc(KB)), size - size) || dlsym(RTLD_DEFAULT, "mallocx"));
}

PART throws() {
    volatile size_t size = TOO_MUCH;
    try {
        keep(new char[size]);
        CHECK(false);
    } catch (const std::bad_alloc &) {}
}

PART after_throw() { for (int i = 0; i < 4096; i++) keep(malloc(64 * KB)); }
PART before_fork() { keep(malloc(3 * KB)); }
PART in_child() { keep(malloc(5 * KB)); }
PART first() { keep(malloc(MB)); }
PART second() { keep(malloc(2 * MB)); }
PART passing() { free(keep(malloc(8 * MB))); __asm__ volatile(""); }
PART small() { keep(malloc(64)); }
PART touches_tls(const char *plugin) { keep(dlsym(keep(dlopen(plugin, RTLD_NOW)), "large")); }
PART hoards() { for (int i = 0; i < 1024; i++) keep(malloc(MB)); }
PART through_pointer(void (**release)(void *)) { for (int i = 0; i < 1000; i++) (*release)(keep(malloc(KB))); }

// 2^depth stacks.
PART branches(int depth) {
    if (!depth) return free(keep(malloc(16)));
    branches(depth - 1);
    __asm__ volatile("nop");
    branches(depth - 1);
    __asm__ volatile("");
}

static void *churn(void *) {
    FOR_SECONDS(0.5) for (int i = 0; i < 100; i++) free(keep(realloc(keep(malloc(100)), 5000)));
    return nullptr;
}

int main(int, char **argv) {
    std::string scenario = argv[1];
    if (scenario == "family") {
        feclearexcept(FE_ALL_EXCEPT);
        keeps(), frees(), fails();
        CHECK(!fetestexcept(FE_ALL_EXCEPT));
    } else if (scenario == "throw") {
        throws(), after_throw();
    } else if (scenario == "fork") {
        void *shared = keep(malloc(7 * KB));
        before_fork();
        pid_t child = fork();
        if (!child) free(shared), in_child(), exit(0);
        expect_exit(child, 0);
    } else if (scenario == "burst") {
        hoards(), raise(SIGKILL);
    } else if (scenario == "branches") {
        branches(19);
    } else if (scenario == "windows") {
        first(), passing(), usleep(1500000), second();
    } else if (scenario == "served") {
        first(), passing(), ok();
        CHECK(getchar() == '\n');
        second(), ok(), getchar();
        return 0;
    } else if (scenario == "plugin") {
        touches_tls(argv[2]);
#ifndef UNLINKED
    } else if (scenario == "intervals") {
        static pthread_barrier_t step;
        pthread_barrier_init(&step, nullptr, 2);
        CHECK(profiler_start(argv[2]) == 0);
        pthread_t thread = start_thread([](void *) -> void * {
            free(keep(malloc(1))), pthread_barrier_wait(&step), pthread_barrier_wait(&step), small();
            return nullptr;
        }, nullptr);
        pthread_barrier_wait(&step);
        CHECK(profiler_stop() == 0 && profiler_start(argv[3]) == 0);
        pthread_barrier_wait(&step), join_thread(thread);
    } else if (scenario == "calls") {
        auto release = new (void (*)(void *))(free);
        CHECK(profiler_start("earlier.pb.gz,heap=1") == 0);
        second();
        CHECK(profiler_stop() == 0 && profiler_start("out.pb.gz,heap=1") == 0);
        profiler_label label = {"route", "/a"};
        uint32_t set;
        CHECK(profiler_labels_create(&label, 1, &set) == 0);
        { sigprof::LabelScope scope(set); first(); }
        first(), through_pointer(release);
        profiler_pause(), passing(), profiler_resume();
        CHECK(profiler_stop() == 0);
    } else if (scenario == "restarts") {
        pthread_t threads[] = {start_thread(churn, nullptr), start_thread(churn, nullptr)};
        FOR_SECONDS(0.4) CHECK(profiler_start("out.pb.gz,heap=1,locks=on") == 0 && usleep(2000) == 0 && profiler_stop() == 0);
        CHECK(profiler_start("out.pb.gz,heap=1") == 0);
        for (pthread_t thread : threads) join_thread(thread);
        first();
#endif
    }
    return ok();
}
#endif
