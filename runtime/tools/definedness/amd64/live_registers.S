// Stores a vector, mask or MMX register of the guest, which lean context leaves in the processor.
//     void store_xmm(unsigned number, void *to), and likewise for the others.
#define STUB_SIZE 8

.macro STORE_FUNCTION name
    .globl \name
    .hidden \name
    .type \name, @function
    .p2align 4
\name:
    mov %edi, %edi
    lea 1f(%rip), %rax
    lea (%rax,%rdi,STUB_SIZE), %rax
    jmp *%rax
    .balign STUB_SIZE
1:
.endm

.macro STUBS instruction, class, numbers:vararg
    .irp number, \numbers
    \instruction %\class\number, (%rsi)
    ret
    .balign STUB_SIZE
    .endr
.endm

#define FIRST_8 0, 1, 2, 3, 4, 5, 6, 7
#define FIRST_16 FIRST_8, 8, 9, 10, 11, 12, 13, 14, 15
#define LAST_16 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31

// Each uses the oldest instruction that can name the register, which the guest's own instruction proves to exist.
    .text
STORE_FUNCTION store_xmm
    STUBS movups, xmm, FIRST_16
    STUBS vmovups, xmm, LAST_16
STORE_FUNCTION store_ymm
    STUBS vmovups, ymm, FIRST_16, LAST_16
STORE_FUNCTION store_zmm
    STUBS vmovups, zmm, FIRST_16, LAST_16
STORE_FUNCTION store_short_mask
    STUBS kmovw, k, FIRST_8
STORE_FUNCTION store_long_mask
    STUBS kmovq, k, FIRST_8
STORE_FUNCTION store_mmx
    STUBS movq, mm, FIRST_8

    .section .note.GNU-stack, "", @progbits
