// The rules by which undefined bits spread, shared by all architectures. Each reads an evaluation's inputs, called a,
// b and c here, and sets its outputs. A rule is sound: a bit that it calls defined cannot depend on an undefined one.
// Lean context.
#pragma once

#include "runtime/tools/definedness/step.h"

// The architecture provides this, and numbers its conditions so that flipping the lowest bit negates one.
struct word condition_truth(const struct thread *thread, unsigned condition);

// ---- Any size.

rule_function rule_any;     // every output is wholly undefined
rule_function rule_convert; // the same, where the output is the value of a in another format
enum { COPY_INVERTS = 1 };
rule_function rule_copy; // a
enum bitwise { BITWISE_AND, BITWISE_OR, BITWISE_XOR, BITWISE_AND_NOT /* ~a & b */ };
rule_function rule_bitwise;
struct word word_bitwise(enum bitwise operation, struct word a, struct word b);
rule_function rule_select; // b if the condition in `variant` holds, and otherwise a
rule_function rule_exchange;

// ---- Scalars of `lane_bits`. Arithmetic is in word.h, to which each architecture adds what its flags say.

rule_function rule_sign_extend;
rule_function rule_sign_fill;
rule_function rule_swap_bytes;
// Bits move to or from the places that `mask` names, for as long as it is defined.
uint64_t undefined_after_moving(uint64_t undefined, struct word mask, bool deposits);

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
    LANE_TRAILING_ZEROS,
    LANE_ONE_COUNT = 0x100,   // added to a shift: the first word of b serves every lane
    LANE_COUNT_WRAPS = 0x200, // added to a shift: its count is taken modulo the width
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
// Those that the values of `a` and `b` allow.
unsigned possible_relations(enum comparison comparison, struct word a, struct word b, unsigned bits);

// Lane i of the output is lane picks[i] of a; or, with PICK_SECOND, of the last input.
enum { PICK_SECOND = 0x40, PICK_ZERO = 0x80 };
rule_function rule_rearrange;

// The lanes of a are indexes into b, or into b and c end to end.
enum {
    PERMUTE_IN_GROUPS = 1 /* of 16 bytes */,
    PERMUTE_SIGN_ZEROES = 2,
    PERMUTE_FROM_BIT_1 = 4,
    PERMUTE_FROM_END = 8,
};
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
