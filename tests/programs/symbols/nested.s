# DWARF that says main holds inlined calls, each within the last, 200,000 deep.
    .text
    .globl main
    .type main, @function
main:
    ret
    .size main, 1

    .section .debug_abbrev
    .byte 1, 0x11, 1, 0x11, 0x01, 0x12, 0x0b, 0, 0  # a unit, with an address and a length
    .byte 2, 0x2e, 1, 0x11, 0x01, 0x12, 0x0b, 0, 0  # a function, likewise
    .byte 3, 0x1d, 1, 0, 0                          # an inlined call
    .byte 0

    .section .debug_info
    .long 2f - 1f
1:  .short 4
    .long 0
    .byte 8
    .irp code, 1, 2
    .byte \code
    .quad main
    .byte 1
    .endr
    .fill 200000, 1, 3
    .fill 200002, 1, 0
2:
    .section .note.GNU-stack
