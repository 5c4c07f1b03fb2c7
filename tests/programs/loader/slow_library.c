// With LIBRARY, a library that works before and after main. With WRAPPER, one whose functions need its constructors.
#include "stage.h"
#include <dlfcn.h>

#if defined(LIBRARY)
__attribute__((constructor)) STAGE(in_constructor)
__attribute__((destructor)) STAGE(in_destructor)
__attribute__((constructor)) static void give_up(void) { if (getenv("GIVE_UP")) burn_cpu(0.1), exit(3); }
#elif defined(WRAPPER)
static void *(*real_malloc)(size_t);
static char *(*real_getcwd)(char *, size_t);
__attribute__((constructor)) static void find_malloc(void) { real_malloc = dlsym(RTLD_NEXT, "malloc"); }
__attribute__((constructor)) static void find_getcwd(void) {
    CHECK(dlopen("libm.so.6", RTLD_NOW));
    real_getcwd = dlsym(RTLD_NEXT, "getcwd");
}
char *getcwd(char *path, size_t bytes) { return real_getcwd(path, bytes); }
void *malloc(size_t bytes) { return real_malloc(bytes); }
#else
int main(void) { return ok(); }
#endif
