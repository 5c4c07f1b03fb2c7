// flags: -std=c++11 -fno-exceptions
#include "api.h"
#include <type_traits>

static_assert(!std::is_copy_constructible<sigprof::Scope>::value, "two owners would stop twice");
static_assert(!std::is_copy_assignable<sigprof::Scope>::value, "two owners would stop twice");
static_assert(std::is_nothrow_default_constructible<sigprof::Scope>::value, "failure is a status");

extern "C" {
WORK(inside, 0.2)
WORK(outside, 0.05)
}

int main() {
    {
        sigprof::Scope outer("cpu.prof,freq=1000");
        CHECK(outer.status() == 0);
        {
            sigprof::Scope inner("inner.prof");
            CHECK(inner.status() == -EALREADY);
        }
        inside();
    }
    CHECK(!stats_now().running);
    outside();
}
