// Emulates a faulting instruction: its handler, which has SA_ONSTACK, edits the registers and the
// mask in the context, and skips it.
#include "signals.h"
#include "alternate_stack.h"

STAGE(sampled_afterwards)

static void emulate(int, siginfo_t *info, void *argument) {
    ucontext_t *context = argument;
    greg_t *registers = context->uc_mcontext.gregs;
    CHECK(info->si_addr == (void *)registers[REG_RIP]);
    burn(5000);
    registers[REG_RIP] += 2;
    registers[REG_RAX] += 1;
    context->uc_mcontext.fpregs->_xmm[0].element[0] += 2;
    sigaddset(&context->uc_sigmask, SIGUSR1);
}

static void fault_repeatedly(void) {
    uint32_t round = 0;
    FOR_SECONDS(0.3) {
        uint32_t integer = ++round, vector;
        __asm__ volatile("movd %0, %%xmm0; ud2; movd %%xmm0, %1" : "+a"(integer), "=r"(vector) : : "xmm0");
        CHECK(integer == round + 1 && vector == round + 2);
        CHECK(is_blocked(SIGUSR1) && !is_blocked(SIGILL));
        change_mask(SIG_UNBLOCK, only(SIGUSR1));
    }
}

int main(void) {
    struct sigaction action = {.sa_sigaction = emulate, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    CHECK(sigaction(SIGILL, &action, NULL) == 0);
    fault_repeatedly();
    set_alternate_stack(1 << 16);
    fault_repeatedly();
    sampled_afterwards();
    return ok();
}
