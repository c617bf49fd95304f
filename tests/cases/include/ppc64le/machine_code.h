// What the cases that generate code need to know about ppc64le.
#pragma once

#include <elf.h>
#include <stdint.h>
#include <string.h>

#define ELF_MACHINE EM_PPC64
#define ELF_FLAGS 2
#define RETURN_SIZE 8
#define JUMP_SIZE 28

// li 3, value; blr
static inline void write_return(unsigned char *code, int value)
{
    memcpy(code, (uint32_t[]){0x38600000 | (uint16_t)value, 0x4e800020}, RETURN_SIZE);
}

// The target goes into r12, as a global entry point expects.
static inline void write_jump(unsigned char *code, uintptr_t target)
{
    const uint32_t words[] = {
        0x3d800000 | (uint16_t)(target >> 48), // lis
        0x618c0000 | (uint16_t)(target >> 32), // ori
        0x798c07c6,                            // sldi 32
        0x658c0000 | (uint16_t)(target >> 16), // oris
        0x618c0000 | (uint16_t)target,         // ori
        0x7d8903a6,                            // mtctr
        0x4e800420,                            // bctr
    };
    memcpy(code, words, JUMP_SIZE);
}

static inline void flush_code(void *code, size_t size)
{
    for (size_t at = 0; at < size; at += 4)
        __asm__ volatile("dcbst 0,%0; sync; icbi 0,%0; sync; isync"
                         :
                         : "r"((char *)code + at)
                         : "memory");
}
