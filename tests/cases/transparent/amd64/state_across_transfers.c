// build: gcc -O2 -g
// Hand-written code may keep the flags and any register across a call and a return, and its red zone across a jump to
// another function. Each round is run often enough for all its translations to be linked.
#include <stdio.h>

#define FUNCTION(name, body)                                                                                    \
    __asm__(".text; .type " #name ", @function; " #name ": .cfi_startproc;" body "; .cfi_endproc; .size " #name \
            ", . - " #name)

FUNCTION(keeps_all, "ret");
FUNCTION(adds_carry, "adc $0, %rax; seto %dl; ret");
FUNCTION(jumps_back, "jmp *%r8");

// The argument's lowest bit goes round in the carry flag.
FUNCTION(by_call_and_return, "mov $10, %eax; mov $100, %ecx; mov $1000, %r11d; mov $10000, %edx; shr %edi;"
                             "call keeps_all; mov %rdx, %r8; call adds_carry; add %rcx, %rax; add %r11, %rax;"
                             "add %r8, %rax; ret");
FUNCTION(by_pointer, "xor %eax, %eax; lea adds_carry(%rip), %r11; shr %edi; call *%r11; ret");
FUNCTION(by_jump, "movq $20, -8(%rsp); movq $300, -16(%rsp); mov $4000, %ecx; mov $50000, %r11d; shr %edi;"
                  "lea 1f(%rip), %r8; jmp jumps_back;"
                  "1: mov -8(%rsp), %rax; adc -16(%rsp), %rax; add %rcx, %rax; add %r11, %rax; ret");

long by_call_and_return(int), by_pointer(int), by_jump(int);

int main(void)
{
    int wrong = 0;
    for (int round = 0; round < 1000; round++)
        wrong += by_call_and_return(round) != 11110 + round % 2 || by_pointer(round) != round % 2 ||
                 by_jump(round) != 54320 + round % 2;
    printf("%d rounds were wrong\n", wrong);
    return wrong != 0;
}
