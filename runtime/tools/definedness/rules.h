// The rules by which undefined bits spread, shared by all architectures. Each reads an evaluation's inputs, called a,
// b and c here, and sets its outputs. A rule is sound: a bit that it calls defined cannot depend on an undefined one.
// Lean context.
#pragma once

#include "runtime/tools/definedness/step.h"

// Adding 1 negates a condition.
enum condition {
    IF_OVERFLOW = 0,
    IF_BELOW = 2,
    IF_EQUAL = 4,
    IF_BELOW_OR_EQUAL = 6,
    IF_SIGN = 8,
    IF_PARITY = 10,
    IF_LESS = 12,
    IF_LESS_OR_EQUAL = 14,
};

struct word condition_truth(const struct thread *thread, enum condition condition);
// The undefined flags and the SETTLED_* bits after a - b.
uint64_t flags_of_comparison(struct word a, struct word b, unsigned bits);

// ---- Any size.

rule_function rule_any; // every output is wholly undefined
enum { COPY_INVERTS = 1 };
rule_function rule_copy; // a
enum bitwise { BITWISE_AND, BITWISE_OR, BITWISE_XOR, BITWISE_AND_NOT /* ~a & b */ };
rule_function rule_bitwise;
struct word word_bitwise(enum bitwise operation, struct word a, struct word b);
rule_function rule_select; // b if the enum condition in `variant` holds, and otherwise a

// ---- Scalars of `lane_bits`, with flags.

enum { ADD_SUBTRACTS = 1, ADD_WITH_CARRY = 2, ADD_THROUGH_OVERFLOW = 4 /* that flag is the carry */ };
rule_function rule_add;
rule_function rule_scaled_sum; // a + b + (c << variant)
rule_function rule_multiply;   // the low half, then the high half; `variant` says whether it is signed
rule_function rule_sign_extend;
rule_function rule_sign_fill;
rule_function rule_swap_bytes;
rule_function rule_set; // the enum condition in `variant`
rule_function rule_exchange;
rule_function rule_exchange_add;          // outputs a, then a + b
rule_function rule_compare_exchange;      // a = b if a == c, else c = a; outputs c, then a
rule_function rule_compare_exchange_pair; // the same for a, with high and low halves of c, then of b; outputs a first
rule_function rule_count_down;            // branches on a - variant being zero, and on the zero flag if it is read

// a by the count in the last input. The double shifts take their new bits from b.
enum shift {
    SHIFT_LEFT,
    SHIFT_RIGHT,
    SHIFT_RIGHT_SIGNED,
    ROTATE_LEFT,
    ROTATE_RIGHT,
    ROTATE_LEFT_WITH_CARRY,
    ROTATE_RIGHT_WITH_CARRY,
    SHIFT_LEFT_DOUBLE,
    SHIFT_RIGHT_DOUBLE,
};
rule_function rule_shift;

// The two searches leave b for an a of zero.
enum bit_count { COUNT_ONES, COUNT_TRAILING_ZEROS, COUNT_LEADING_ZEROS, FIND_LOWEST_ONE, FIND_HIGHEST_ONE };
rule_function rule_count_bits;

enum bit_change { BIT_KEPT, BIT_FORCED };
rule_function rule_test_bit; // bit b of a goes to the carry flag

enum bit_field { FIELD_EXTRACT, FIELD_KEEP_LOW, FIELD_DEPOSIT, FIELD_GATHER };
rule_function rule_bit_field; // of a, as b says

enum lowest_one { LOWEST_ONE_CLEAR, LOWEST_ONE_ISOLATE, LOWEST_ONE_MASK };
rule_function rule_lowest_one;

rule_function rule_flags_to_bits;
rule_function rule_bits_to_flags;

// ---- Vectors of `lanes` lanes.

// A lane is wholly undefined if it is at all in an input, whatever their lane widths.
enum { LANES_OF_MASK = 1 /* the input has one bit a lane */ };
rule_function rule_lanes_any;

enum lane_operation {
    LANE_ADD,
    LANE_SUBTRACT,
    LANE_MULTIPLY,
    LANE_MULTIPLY_HALVES, // the low halves, to a full product
    LANE_DOT_HALVES,      // the sum of the products of each half
    LANE_SUM_DIFFERENCES, // of bytes
    LANE_MINIMUM,
    LANE_MAXIMUM,
    LANE_MINIMUM_SIGNED,
    LANE_MAXIMUM_SIGNED,
    LANE_SHIFT_LEFT,
    LANE_SHIFT_RIGHT,
    LANE_SHIFT_RIGHT_SIGNED,
    LANE_ROTATE_LEFT,
    LANE_ROTATE_RIGHT,
    LANE_COUNT_ONES,
    LANE_LEADING_ZEROS,
    LANE_ONE_COUNT = 0x100, // added to a shift: the first word of b serves every lane
};
rule_function rule_lanes;

// A lane is all ones if the relation of a to b is among those in `variant`, which also says how they are read.
enum comparison {
    WHEN_LESS = 1,
    WHEN_EQUAL = 2,
    WHEN_GREATER = 4,
    WHEN_UNORDERED = 8,
    COMPARE_SIGNED = 0x10,
    COMPARE_FLOATS = 0x20,
    COMPARE_AND_WITH_ZERO = 0x40,
};
rule_function rule_compare;
// One of the WHEN_* bits.
unsigned relation_of_floats(uint64_t a, uint64_t b, unsigned bits);
rule_function rule_order_floats; // compares two scalars, to the flags

// Lane i of the output is lane picks[i] of a; or, with PICK_SECOND, of the last input.
enum { PICK_SECOND = 0x40, PICK_ZERO = 0x80 };
rule_function rule_rearrange;

// The lanes of a are indexes into b, or into b and c end to end.
enum { PERMUTE_IN_GROUPS = 1 /* of 16 bytes */, PERMUTE_SIGN_ZEROES = 2, PERMUTE_FROM_BIT_1 = 4 };
rule_function rule_permute;

rule_function rule_blend;   // b where the lane of c is negative, and otherwise a
rule_function rule_ternary; // by the truth table in `variant`
rule_function rule_widen;   // `variant` says whether it is signed

// With two inputs, each 16 bytes of the output take their first half from a and their second from b.
enum narrowing { NARROW_TRUNCATE, NARROW_SIGNED, NARROW_UNSIGNED, NARROW_SIGNED_TO_UNSIGNED, NARROW_COMBINE_HALVES };
rule_function rule_narrow;

rule_function rule_compress;
rule_function rule_expand;
rule_function rule_signs_to_mask;
rule_function rule_dot_product; // by the lanes to multiply and the lanes to set, in the two nibbles of `variant`

// Sets the zero and carry flags: if a & b is zero and if ~a & b is; or if a | b is zero and if it is all ones.
enum vector_test { TEST_ALL_BITS, TEST_SIGN_BITS, TEST_UNION };
rule_function rule_test_vector;
