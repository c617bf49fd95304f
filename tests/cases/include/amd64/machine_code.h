// What the cases that generate code need to know about amd64.
#pragma once

#include <elf.h>
#include <stdint.h>
#include <string.h>

#define ELF_MACHINE EM_X86_64
#define ELF_FLAGS 0
#define RETURN_SIZE 6
#define JUMP_SIZE 13

// mov $value, %eax; ret
static inline void write_return(unsigned char *code, int value)
{
    code[0] = 0xb8, code[5] = 0xc3;
    memcpy(code + 1, &value, sizeof value);
}

// movabs $target, %r11; jmp *%r11
static inline void write_jump(unsigned char *code, uintptr_t target)
{
    memcpy(code, (unsigned char[JUMP_SIZE]){0x49, 0xbb, [10] = 0x41, 0xff, 0xe3}, JUMP_SIZE);
    memcpy(code + 2, &target, sizeof target);
}

static inline void flush_code(void *code, size_t size)
{
    __asm__ volatile(""
                     :
                     : "r"(code), "r"(size)
                     : "memory");
}
