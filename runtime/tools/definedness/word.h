// Arithmetic on words of which only some bits are known. A result bit is undefined if some choice of the operands'
// undefined bits changes it.
#pragma once

#include "common/base.h"

// `value` is 0 wherever `undefined` is 1, so it is also the lowest number that the word could be.
struct word {
    uint64_t value, undefined;
};

static inline uint64_t ones(unsigned bits)
{
    return bits >= 64 ? UINT64_MAX : (1ULL << bits) - 1;
}

// `bits` is from 1 to 64, here and wherever it gives the width of a word.
static inline uint64_t sign_bit(unsigned bits)
{
    return 1ULL << ((bits - 1) & 63);
}

static inline int64_t sign_extend(uint64_t value, unsigned bits)
{
    unsigned spare = (64 - bits) & 63;
    return (int64_t)(value << spare) >> spare;
}

// The highest set bit and all below it.
static inline uint64_t smear_down(uint64_t bits)
{
    return bits ? UINT64_MAX >> __builtin_clzll(bits) : 0;
}

// The lowest set bit and all above it.
static inline uint64_t smear_up(uint64_t bits)
{
    return bits | -bits;
}

static inline unsigned trailing_zeros(uint64_t value, unsigned bits)
{
    return value ? (unsigned)__builtin_ctzll(value) : bits;
}

static inline unsigned leading_zeros(uint64_t value, unsigned bits)
{
    return value ? (unsigned)__builtin_clzll(value) - (64 - bits) : bits;
}

static inline struct word word_of(uint64_t value, uint64_t undefined)
{
    return (struct word){value & ~undefined, undefined};
}

static inline struct word word_known(uint64_t value)
{
    return (struct word){value, 0};
}

static inline uint64_t word_highest(struct word word)
{
    return word.value | word.undefined;
}

// Some number from one bound to the other.
static inline struct word word_between(uint64_t bound, uint64_t other_bound)
{
    return word_of(bound, smear_down(bound ^ other_bound));
}

static inline struct word word_masked(struct word word, uint64_t mask)
{
    return (struct word){word.value & mask, word.undefined & mask};
}

static inline struct word word_shifted_left(struct word word, uint64_t count)
{
    return count < 64 ? (struct word){word.value << count, word.undefined << count} : word_known(0);
}

static inline struct word word_shifted_right(struct word word, uint64_t count)
{
    return count < 64 ? (struct word){word.value >> count, word.undefined >> count} : word_known(0);
}

static inline struct word word_sign_extended(struct word word, unsigned bits)
{
    return (struct word){sign_extend(word.value, bits), sign_extend(word.undefined, bits)};
}

static inline struct word word_and(struct word a, struct word b)
{
    uint64_t value = a.value & b.value;
    return (struct word){value, word_highest(a) & word_highest(b) & ~value};
}

static inline struct word word_or(struct word a, struct word b)
{
    uint64_t value = a.value | b.value;
    return (struct word){value, (a.undefined | b.undefined) & ~value};
}

static inline struct word word_xor(struct word a, struct word b)
{
    return word_of(a.value ^ b.value, a.undefined | b.undefined);
}

static inline struct word word_not(struct word word, unsigned bits)
{
    return word_xor(word, word_known(ones(bits)));
}

// Orders signed numbers as unsigned ones.
static inline struct word word_biased(struct word word, unsigned bits)
{
    return word_xor(word, word_known(sign_bit(bits)));
}

// A truth is a word of one bit.
static inline struct word truth_of(bool may_be_true, bool may_be_false)
{
    return word_of(may_be_true, may_be_true && may_be_false);
}

static inline struct word word_bit(struct word word, unsigned bit)
{
    return word_masked(word_shifted_right(word, bit), 1);
}

static inline struct word word_is_zero(struct word word)
{
    return truth_of(word.value == 0, word_highest(word) != 0);
}

static inline struct word word_is_equal(struct word a, struct word b)
{
    return word_is_zero(word_xor(a, b));
}

static inline struct word word_is_below(struct word a, struct word b)
{
    return truth_of(word_highest(b) > a.value, word_highest(a) >= b.value);
}

static inline struct word word_select(struct word truth, struct word if_true, struct word if_false)
{
    if (!truth.undefined)
        return truth.value ? if_true : if_false;
    return word_of(if_true.value, if_true.undefined | if_false.undefined | (if_true.value ^ if_false.value));
}

// A carry that can go either way does so between the lowest sum and the highest.
static inline struct word word_add(struct word a, struct word b, struct word carry)
{
    uint64_t lowest = a.value + b.value + carry.value;
    uint64_t highest = word_highest(a) + word_highest(b) + word_highest(carry);
    return word_of(lowest, (lowest ^ highest) | a.undefined | b.undefined);
}

static inline struct word word_subtract(struct word a, struct word b)
{
    return word_add(a, word_not(b, 64), word_known(1));
}

// The undefined bits among the low 64 of a product. Not exact.
static inline uint64_t undefined_in_product(struct word a, struct word b)
{
    uint64_t through_a = word_shifted_left(a, trailing_zeros(word_highest(b), 64)).undefined;
    uint64_t through_b = word_shifted_left(b, trailing_zeros(word_highest(a), 64)).undefined;
    uint64_t undefined = smear_up(through_a | through_b);
    uint64_t highest;
    if (!__builtin_mul_overflow(word_highest(a), word_highest(b), &highest))
        undefined &= smear_down(highest ^ a.value * b.value);
    return undefined;
}

// Without a call into the compiler's library, and without an instruction that old processors lack.
static inline unsigned count_ones(uint64_t value)
{
    value -= value >> 1 & 0x5555555555555555;
    value = (value & 0x3333333333333333) + (value >> 2 & 0x3333333333333333);
    return ((value + (value >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

static inline struct word word_count_ones(struct word word)
{
    return word_between(count_ones(word.value), count_ones(word_highest(word)));
}

static inline struct word word_trailing_zeros(struct word word, unsigned bits)
{
    return word_between(trailing_zeros(word.value, bits), trailing_zeros(word_highest(word), bits));
}

static inline struct word word_leading_zeros(struct word word, unsigned bits)
{
    return word_between(leading_zeros(word.value, bits), leading_zeros(word_highest(word), bits));
}

// Lanes of 1 to 64 bits, a power of two, packed into words.
static inline uint64_t lane_get(const uint64_t *words, unsigned lane, unsigned bits)
{
    return words[lane * bits / 64] >> (lane * bits % 64) & ones(bits);
}

// The lane must have been zero.
static inline void lane_put(uint64_t *words, unsigned lane, unsigned bits, uint64_t value)
{
    words[lane * bits / 64] |= (value & ones(bits)) << (lane * bits % 64);
}
