// The memory functions of lean context, which leave the vector registers alone. String instructions take some 30
// cycles to start, so short runs use loops.
#define FUNCTION(name) .globl name; .hidden name; .type name, @function; .p2align 4; name
#define SHORT_RUN 128

    .text
FUNCTION(lean_memmove):
    mov %rdi, %rax
    sub %rsi, %rax
    cmp %rdx, %rax
    jae lean_memcpy
    mov %rdi, %rax
1:  cmp $8, %rdx
    jb 2f
    sub $8, %rdx
    mov (%rsi,%rdx), %rcx
    mov %rcx, (%rdi,%rdx)
    jmp 1b
2:  sub $1, %rdx
    jb 3f
    movzbl (%rsi,%rdx), %ecx
    mov %cl, (%rdi,%rdx)
    jmp 2b
3:  ret

FUNCTION(lean_memcpy):
    mov %rdi, %rax
    cmp $SHORT_RUN, %rdx
    jbe 1f
    mov %rdx, %rcx
    rep movsb
    ret
1:  cmp $8, %rdx
    jb 2f
    mov (%rsi), %rcx
    mov %rcx, (%rdi)
    add $8, %rsi
    add $8, %rdi
    sub $8, %rdx
    jmp 1b
2:  sub $1, %rdx
    jb 3f
    movzbl (%rsi), %ecx
    mov %cl, (%rdi)
    inc %rsi
    inc %rdi
    jmp 2b
3:  ret

FUNCTION(lean_memset):
    mov %rdi, %r8
    movzbl %sil, %eax
    cmp $SHORT_RUN, %rdx
    jbe 1f
    mov %rdx, %rcx
    rep stosb
    jmp 4f
1:  movabs $0x0101010101010101, %rcx
    imul %rcx, %rax
2:  cmp $8, %rdx
    jb 3f
    sub $8, %rdx
    mov %rax, (%rdi,%rdx)
    jmp 2b
3:  sub $1, %rdx
    jb 4f
    mov %al, (%rdi,%rdx)
    jmp 3b
4:  mov %r8, %rax
    ret

FUNCTION(lean_memcmp):
    xor %eax, %eax
    xor %ecx, %ecx
1:  cmp %rdx, %rcx
    je 2f
    movzbl (%rdi,%rcx), %eax
    movzbl (%rsi,%rcx), %r8d
    inc %rcx
    sub %r8d, %eax
    jz 1b
2:  ret

    .section .note.GNU-stack, "", @progbits
