# Like a vDSO: four functions with no names, 256 bytes apart, and exported ones that lead to them.
.macro body label
    .balign 256
\label:
    .cfi_startproc
    nop
    ret
    .cfi_endproc
.endm

.macro exported name, code:vararg
    .globl \name
    .type \name, @function
\name:
    \code
    .size \name, . - \name
.endm

    .text
    body .Lfar
    body .Lshared
    body .Lcalled
    body .Lnear
    exported __vdso_near, jmp .Lnear
    exported __vdso_far, jmp .Lfar
    exported __vdso_one, jmp .Lshared
    exported __vdso_other, jmp .Lshared
    exported __vdso_caller, call .Lcalled
    .weak far
    .set far, __vdso_far
