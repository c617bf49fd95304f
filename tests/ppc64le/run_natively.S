// void run_natively(struct machine *machine, const void *code), and the words that go around test code so that it has
// the machine's LR and CTR.
#define SPECIAL 256 // cr, xer, lr and ctr in struct machine
#define VSRS 288
#define MACHINE 96 // in the frame
#define RETURN 104
#define SPARE 112
#define TEST_LR 120
#define SAVED 128 // a struct machine, for the caller's registers
#define FRAME 1456
#define ALL_BUT_1_AND_31 0,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30

// These have the machine in r31.
.macro EACH_VSR instruction
    .set number, 0
    .rept 64
    li 3, VSRS + 16 * number
    \instruction number, 31, 3
    .set number, number + 1
    .endr
.endm

.macro STORE_MACHINE
    .irp number, ALL_BUT_1_AND_31
    std \number, 8 * \number(31)
    .endr
    mfcr 3
    std 3, SPECIAL(31)
    mfxer 3
    std 3, SPECIAL + 8(31)
    mfctr 3
    std 3, SPECIAL + 24(31)
    ld 3, SPARE(1)
    std 3, 8 * 31(31)
    ld 3, TEST_LR(1)
    std 3, SPECIAL + 16(31)
    EACH_VSR stxvd2x
.endm

.macro LOAD_MACHINE
    EACH_VSR lxvd2x
    ld 3, SPECIAL(31)
    mtcr 3
    ld 3, SPECIAL + 8(31)
    mtxer 3
    ld 3, SPECIAL + 16(31)
    std 3, TEST_LR(1)
    ld 3, SPECIAL + 24(31)
    mtctr 3
    .irp number, ALL_BUT_1_AND_31, 31
    ld \number, 8 * \number(31)
    .endr
.endm

    .abiversion 2
    .machine power8
    .text
    .globl run_natively
    .type run_natively, @function
run_natively:
    mflr 0
    stdu 1, -FRAME(1)
    std 0, TEST_LR(1)
    std 3, MACHINE(1)
    std 31, SPARE(1)
    mtlr 4
    addi 31, 1, SAVED
    STORE_MACHINE
    mtfsfi 7, 0
    ld 31, MACHINE(1)
    LOAD_MACHINE
    blrl
    std 31, SPARE(1)
    ld 31, MACHINE(1)
    STORE_MACHINE
    addi 31, 1, SAVED
    LOAD_MACHINE
    ld 0, TEST_LR(1)
    mtlr 0
    addi 1, 1, FRAME
    blr
    .size run_natively, . - run_natively

.macro SWAP_LR name, to, from
    .globl \name
\name:
    std 0, SPARE(1)
    mflr 0
    std 0, \to(1)
    ld 0, \from(1)
    mtlr 0
    ld 0, SPARE(1)
.endm

    .section .rodata
    .p2align 2
SWAP_LR code_prologue, RETURN, TEST_LR
SWAP_LR code_epilogue, TEST_LR, RETURN
    blr

    .section .note.GNU-stack, "", @progbits
