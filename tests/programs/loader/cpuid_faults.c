// Makes `cpuid` fault, as a sandbox that emulates it does, and then starts the profiler. It exits with 77 if the CPU cannot.
#include "stage.h"
#include <dlfcn.h>
#include <sys/syscall.h>

STAGE(afterwards)

int main(void) {
    int (*start)(const char *) = dlsym(dlopen("./libsigprof.so", RTLD_NOW), "profiler_start");
#ifdef SYS_arch_prctl
    enum { ARCH_SET_CPUID = 0x1012 };
    if (syscall(SYS_arch_prctl, ARCH_SET_CPUID, 0) == 0) {
        CHECK(start && start("file=out.pb.gz,freq=1000,heap=1k") == 0);
        afterwards();
        return ok();
    }
#endif
    return start ? 77 : 1;
}
