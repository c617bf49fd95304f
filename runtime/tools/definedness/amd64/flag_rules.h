// The rules of the instructions that read or set amd64's flags, in the terms of runtime/tools/definedness/rules.h.
// Lean context.
#pragma once

#include "runtime/arch/amd64/condition.h"
#include "runtime/tools/definedness/rules.h"

// The undefined flags and the SETTLED_* bits after a - b.
uint64_t flags_of_comparison(struct word a, struct word b, unsigned bits);

// ---- Scalars of `lane_bits`, with flags.

enum { ADD_SUBTRACTS = 1, ADD_WITH_CARRY = 2, ADD_THROUGH_OVERFLOW = 4 /* that flag is the carry */ };
rule_function rule_add;
rule_function rule_scaled_sum;            // a + b + (c << variant)
rule_function rule_multiply;              // the low half, then the high half; `variant` says whether it is signed
rule_function rule_set;                   // the enum condition in `variant`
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

// ---- Vectors.

// Extracts a field from the low word of a; or, if `variant` is set, inserts the low bits of b there. The last input has
// the field's length and place in its first two bytes, or in those of its high word if it is b too.
rule_function rule_vector_field;

rule_function rule_order_floats; // compares two scalars, to the flags

// Sets the zero and carry flags: if a & b is zero and if ~a & b is; or if a | b is zero and if it is all ones.
enum vector_test { TEST_ALL_BITS, TEST_SIGN_BITS, TEST_UNION };
rule_function rule_test_vector;
