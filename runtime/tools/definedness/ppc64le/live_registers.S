// Stores a VSR of the guest, which lean context leaves in the processor.
//     void store_vsr(unsigned number, uint64_t to[2])
    .abiversion 2
    .machine power8
    .text
    .globl store_vsr
    .hidden store_vsr
    .type store_vsr, @function
    .p2align 4
store_vsr:
    mflr 0
    bcl 20, 31, 1f
1:  mflr 5
    mtlr 0
    sldi 3, 3, 3
    add 5, 5, 3
    addi 5, 5, 2f - 1b
    mtctr 5
    bctr
2:
    .set number, 0
    .rept 64
    stxvd2x number, 0, 4
    blr
    .set number, number + 1
    .endr
    .size store_vsr, . - store_vsr

    .section .note.GNU-stack, "", @progbits
