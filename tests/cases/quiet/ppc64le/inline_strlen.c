// build: gcc -O2 -g
// instead of: inline_strlen.c
// Terminator searches read whole aligned words and vectors that end past the string, over unwritten bytes or the end of
// the block. The answer depends only on the written bytes.
#include <altivec.h>
#include <assert.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

__attribute__((noipa)) static size_t by_word(const uint64_t *words)
{
    for (size_t i = 0;; i++) {
        uint64_t zero = (words[i] - 0x0101010101010101) & ~words[i] & 0x8080808080808080;
        if (zero) return 8 * i + __builtin_ctzll(zero) / 8;
    }
}

__attribute__((noipa)) static size_t by_cmpb(const uint64_t *words)
{
    for (size_t i = 0;; i++) {
        uint64_t zero;
        __asm__("cmpb %0,%1,%2"
                : "=r"(zero)
                : "r"(words[i]), "r"(0L));
        if (zero) return 8 * i + __builtin_popcountll((zero - 1) & ~zero) / 8;
    }
}

__attribute__((noipa)) static size_t by_vector(const unsigned char *text)
{
    const __vector unsigned char zero = {0}, top_bits = {120, 112, 104, 96, 88, 80, 72, 64, 56, 48, 40, 32, 24, 16, 8, 0};
    size_t at = 0;
    while (!vec_any_eq(vec_ld(at, text), zero)) at += 16;
    __vector unsigned char found = (__vector unsigned char)vec_cmpeq(vec_ld(at, text), zero);
    return at + __builtin_ctzll(((__vector unsigned long long)vec_vbpermq(found, top_bits))[1]);
}

int main(void)
{
    for (size_t n = 0; n < 100; n++)
        for (size_t slack = 0; slack <= 32; slack += 32) {
            void *text = memset(malloc(n + 1 + slack), 'a', n);
            ((char *)text)[n] = 0;
            assert(by_word(text) == n);
            assert(by_cmpb(text) == n);
            assert(by_vector(text) == n);
            free(text);
        }
    return 0;
}
