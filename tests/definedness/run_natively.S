// void run_natively(void): calls native.code with the registers in `native` (see machine.c), and puts them back there.
#define FLAGS native+128(%rip)
#define CODE native+136(%rip)
#define COMPONENTS native+144(%rip)
#define IMAGE native+192(%rip)

.macro EACH_GPR action
    .set offset, 0
    .irp gpr, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
    .ifnc \gpr, rsp
    \action \gpr
    .endif
    .set offset, offset + 8
    .endr
.endm
.macro LOAD gpr
    mov native+offset(%rip), %\gpr
.endm
.macro STORE gpr
    mov %\gpr, native+offset(%rip)
.endm

    .text
    .globl run_natively
run_natively:
    .irp gpr, rbx, rbp, r12, r13, r14, r15, rax
    push %\gpr
    .endr
    mov COMPONENTS, %eax
    xor %edx, %edx
    xrstor IMAGE
    push FLAGS
    popf
    EACH_GPR LOAD
    call *CODE
    EACH_GPR STORE
    pushf
    pop FLAGS
    cld
    mov COMPONENTS, %eax
    xor %edx, %edx
    xsave IMAGE
    fninit
    .irp gpr, rax, r15, r14, r13, r12, rbp, rbx
    pop %\gpr
    .endr
    ret

    .section .note.GNU-stack, "", @progbits
