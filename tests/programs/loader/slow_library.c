// With LIBRARY, a library that works before and after main. With WRAPPER, one whose malloc needs its constructor.
#include "stage.h"
#include <dlfcn.h>

#if defined(LIBRARY)
__attribute__((constructor)) STAGE(in_constructor)
__attribute__((destructor)) STAGE(in_destructor)
#elif defined(WRAPPER)
static void *(*real_malloc)(size_t);
__attribute__((constructor)) static void find_malloc(void) { real_malloc = dlsym(RTLD_NEXT, "malloc"); }
void *malloc(size_t bytes) { return real_malloc(bytes); }
#else
int main(void) { return ok(); }
#endif
