// Turns faults into exceptions, thrown from a handler that has SA_ONSTACK and so never returns.
// flags: -fnon-call-exceptions
#include "stage.h"
#include <sys/mman.h>

extern "C" {
STAGE(sampled_afterwards)
}

struct Fault {
    void *address;
};

struct Tally {
    int &destroyed;
    ~Tally() { destroyed++; }
};

static char stack[1 << 16];
static bool has_stack;

static void throw_fault(int number, siginfo_t *info, void *) {
    CHECK(has_stack == ((uintptr_t)&number - (uintptr_t)stack < sizeof stack));
    throw Fault{info->si_addr};
}

__attribute__((noipa)) static void write_to(volatile char *address, int &destroyed) {
    Tally tally{destroyed};
    *address = 1;
}

static void fault_repeatedly(char *page) {
    FOR_SECONDS(0.25) {
        int destroyed = 0;
        try {
            write_to(page, destroyed);
            CHECK(!"the write succeeded");
        } catch (const Fault &fault) {
            CHECK(fault.address == page && destroyed == 1);
        }
    }
}

int main() {
    char *page = (char *)mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    struct sigaction action = {};
    action.sa_sigaction = throw_fault;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
    CHECK(sigaction(SIGSEGV, &action, nullptr) == 0);
    fault_repeatedly(page);

    stack_t alternate = {stack, 0, sizeof stack};
    CHECK(sigaltstack(&alternate, nullptr) == 0);
    has_stack = true;
    fault_repeatedly(page);
    CHECK(sigaltstack(nullptr, &alternate) == 0 && alternate.ss_sp == stack && alternate.ss_flags == 0);
    sampled_afterwards();
    return ok();
}
