// flags: -shared -fPIC -fomit-frame-pointer
#include "api.h"

WORK(plugin_inner, 0.2)

void plugin_outer(void) {
    plugin_inner();
    __asm__ volatile("");
}
