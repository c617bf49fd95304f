// build: gcc -O1 -g -mno-red-zone
// An unwritten value travels through flags, the stack, string instructions, the x87 stack and saved register images.
// Nothing is reported on the way, and the branch at the end of each journey is.
#include <stdlib.h>

static volatile int hits;
static _Alignas(64) char image[16384];

// The text finds the unwritten word at (%1), and a written one at 8(%1). It leaves its result in %rax.
#define AFTER(text)                                                             \
    do {                                                                        \
        long *words = malloc(64), result;                                       \
        words[1] = 5;                                                           \
        __asm__ volatile(text                                                   \
                         : "=&a"(result)                                        \
                         : "b"(words), "r"(image)                               \
                         : "rcx", "rdx", "rsi", "rdi", "xmm1", "cc", "memory"); \
        if (result == 1) hits++;                                                \
        free(words);                                                            \
    } while (0)
#define ALL_PARTS "mov $7, %%eax; xor %%edx, %%edx;"

int main(void)
{
    AFTER("xor %%eax, %%eax; cmpq $3, (%1); setl %%al");                                                              // BUG: UninitCondition
    AFTER("mov $1, %%eax; cmpq $3, (%1); cmovg 8(%1), %%rax");                                                        // BUG: UninitCondition
    AFTER("cmpq $3, (%1); pushf; xor %%eax, %%eax; popf; setz %%al");                                                 // BUG: UninitCondition
    AFTER("push (%1); push 8(%1); pop %%rcx; pop %%rax");                                                             // BUG: UninitCondition
    AFTER("push 8(%1); push (%1); pop (%%rsp); pop %%rax");                                                           // BUG: UninitCondition
    AFTER("mov %%rbp, %%rcx; mov (%1), %%rbp; enter $16, $0; leave; mov %%rbp, %%rax; mov %%rcx, %%rbp");             // BUG: UninitCondition
    AFTER("mov %1, %%rsi; mov %2, %%rdi; mov $16, %%ecx; rep movsb; mov (%2), %%rax");                                // BUG: UninitCondition
    AFTER("mov (%1), %%rax; mov %2, %%rdi; mov $9, %%ecx; rep stosq; mov 64(%2), %%rax");                             // BUG: UninitCondition
    AFTER("fildq (%1); fld1; fxch; fstpt 16(%1); fldt 16(%1); faddp; fistpq 32(%1); mov 32(%1), %%rax");              // BUG: UninitCondition
    AFTER("fildq (%1); fnsave (%2); frstor (%2); fistpq 32(%1); mov 32(%1), %%rax");                                  // BUG: UninitCondition
    AFTER("movq (%1), %%xmm1; fxsave (%2); pxor %%xmm1, %%xmm1; fxrstor (%2); movq %%xmm1, %%rax");                   // BUG: UninitCondition
    AFTER("movq (%1), %%xmm1;" ALL_PARTS "xsave 1024(%2); pxor %%xmm1, %%xmm1; xrstor 1024(%2); movq %%xmm1, %%rax"); // BUG: UninitCondition

    AFTER("push (%1); push 8(%1); pop %%rax; pop %%rcx");
    AFTER("mov %1, %%rsi; mov %2, %%rdi; mov $16, %%ecx; rep movsb; mov 8(%2), %%rax");
    AFTER("lea 8(%1), %%rsi; lea 9(%1), %%rdi; mov $40, %%ecx; rep movsb; mov 40(%1), %%rax");
    AFTER("lea 8(%1), %%rdi; xor %%eax, %%eax; or $-1, %%rcx; repne scasb; mov %%rcx, %%rax");
    AFTER("fildq (%1); fildq 8(%1); fxch; fstp %%st(0); fistpq 32(%1); mov 32(%1), %%rax");
    AFTER("movq 8(%1), %%xmm1;" ALL_PARTS "xsave 1024(%2); movq (%1), %%xmm1; xrstor 1024(%2); movq %%xmm1, %%rax");
    AFTER("mov (%1), %%rcx; xor %%eax, %%eax; push %%rbx; cpuid; pop %%rbx; add %%rcx, %%rax");
    AFTER("mov (%1), %%rcx; mov (%1), %%rdi; mov $39, %%eax; syscall; add %%rcx, %%rax");
    return 0;
}
