// System calls that touch no thread-local data. See runtime/core/port.h.
#include <sys/syscall.h>

#define SYMBOL(name) .globl name; .hidden name; name
#define FUNCTION(name) .type name, @function; .p2align 4; SYMBOL(name)

    .text
FUNCTION(raw_syscall):
    mov %rdi, %rax
    mov %rsi, %rdi
    mov %rdx, %rsi
    mov %rcx, %rdx
    mov %r8, %r10
    mov %r9, %r8
    mov 8(%rsp), %r9
    syscall
    ret

// A signal between the first two labels moves the thread to the third. The kernel restarts a call by stepping back
// onto the instruction, which is inside that window too.
FUNCTION(interruptible_syscall):
    mov %rdi, %rcx
    mov %rsi, %rax
    mov (%rdx), %rdi
    mov 8(%rdx), %rsi
    mov 24(%rdx), %r10
    mov 32(%rdx), %r8
    mov 40(%rdx), %r9
    mov 16(%rdx), %rdx
SYMBOL(syscall_window_start):
    cmpl $0, (%rcx)
    jne syscall_cancelled
    syscall
SYMBOL(syscall_window_end):
    ret
SYMBOL(syscall_cancelled):
    mov $-512, %rax
    ret

FUNCTION(arch_signal_restorer):
    mov $SYS_rt_sigreturn, %rax
    syscall

    .section .note.GNU-stack, "", @progbits
