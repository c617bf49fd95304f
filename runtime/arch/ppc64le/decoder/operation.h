// What an instruction computes, as far as anything needs to know. Its inputs, in the order of its row, are called a, b
// and c. "Left", "high" and "even" are as in the ISA, which numbers lanes from the most significant.
#pragma once

enum operation {
    OP_INVALID,     // it uses TAR, which translated code keeps for itself
    OP_NO_EFFECT,   // on the values in registers and memory
    OP_INDEPENDENT, // its outputs come from constants, or from state such as FPSCR and the time base
    OP_OTHER,       // any output bit may depend on any input bit
    OP_BRANCH,
    OP_SYSTEM_CALL,
    OP_TRAP,

    // ---- Moves of a's low `size` bytes.
    OP_COPY,
    OP_COPY_SIGNED,
    OP_CHANGE_SIGNS,   // of floating-point numbers
    OP_CHANGE_FORMAT,  // loads or stores a single-precision number
    OP_SPLIT,          // into two doublewords, the low one first
    OP_JOIN,           // from them
    OP_COPY_ELEMENT,   // to or from the lane that the address picks
    OP_COPY_BY_LENGTH, // from the least significant byte on
    OP_COPY_BY_LENGTH_LEFT,
    OP_FROM_CR,
    OP_TO_CR,
    OP_FROM_XER,
    OP_TO_XER,
    OP_XER_TO_CR,

    // ---- General registers and bits of the condition register. The bitwise ones serve vectors too.
    OP_AND,
    OP_AND_COMPLEMENT,
    OP_NAND,
    OP_OR,
    OP_OR_COMPLEMENT,
    OP_NOR,
    OP_XOR,
    OP_EQUIVALENT,
    OP_ADD,           // and the carry, if it is an input
    OP_SUBTRACT_FROM, // ~a + b + the carry or 1
    OP_MULTIPLY,      // and add c
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_SHIFT_RIGHT_SIGNED,
    OP_EXTEND_AND_SHIFT,
    OP_ROTATE, // a by b under the mask c, into the last input if there is one more
    OP_LEADING_ZEROS,
    OP_TRAILING_ZEROS,
    OP_COUNT_ONES,
    OP_PARITY,
    OP_EQUAL_BYTES,
    OP_PICK_BITS, // of b, by the indexes in a
    OP_DEPOSIT_BITS,
    OP_EXTRACT_BITS,
    OP_SET_BY_FIELD,
    OP_SET_IF,
    OP_SET_UNLESS,
    OP_FILL_IF,
    OP_FILL_UNLESS,
    OP_COMPARE,
    OP_COMPARE_SIGNED,
    OP_COMPARE_FLOATS,
    OP_FIND_BYTE,
    OP_FIND_RANGE,
    OP_SELECT,       // b if the bit c is set, and otherwise a
    OP_SELECT_FLOAT, // b if c is at least zero, and otherwise a

    // ---- Vectors, by lanes of `size` bytes.
    OP_LANES,       // any bit of a lane may depend on any bit of that lane of the inputs
    OP_HIGH_HALVES, // on its high half only
    OP_LOW_HALVES,
    OP_LANES_ADD,
    OP_LANES_SUBTRACT,
    OP_LANES_MULTIPLY,
    OP_LANES_MINIMUM,
    OP_LANES_MAXIMUM,
    OP_LANES_MINIMUM_SIGNED,
    OP_LANES_MAXIMUM_SIGNED,
    OP_LANES_SHIFT_LEFT,
    OP_LANES_SHIFT_RIGHT,
    OP_LANES_SHIFT_RIGHT_SIGNED,
    OP_LANES_ROTATE,
    OP_LANES_COUNT_ONES,
    OP_LANES_LEADING_ZEROS,
    OP_LANES_TRAILING_ZEROS,
    OP_LANES_EQUAL,
    OP_LANES_UNEQUAL,
    OP_LANES_UNEQUAL_OR_ZERO,
    OP_LANES_GREATER,
    OP_LANES_GREATER_SIGNED,
    OP_FLOATS_EQUAL,
    OP_FLOATS_GREATER,
    OP_FLOATS_AT_LEAST,
    OP_SELECT_BITS,
    OP_EVALUATE,
    OP_BLEND,
    OP_PERMUTE, // the indexes come first, then the less significant table
    OP_PERMUTE_RIGHT,
    OP_PERMUTE_EXTENDED,
    OP_LANES_PICK_BITS, // of a, by the indexes in b
    OP_PACK,            // to lanes of `size` bytes; the less significant source comes first
    OP_PACK_SIGNED,
    OP_PACK_UNSIGNED,
    OP_PACK_SIGNED_TO_UNSIGNED,
    OP_UNPACK_HIGH,
    OP_UNPACK_LOW,
    OP_SIGNS_TO_MASK,
    OP_MASK_TO_LANES,
    OP_COUNT_SIGNS,
    OP_LEADING_EVEN_BYTES,
    OP_TRAILING_EVEN_BYTES,
    OP_TEST_LOW_BITS,
    OP_ALIGNMENT_INDEXES,
    OP_OUTER_PRODUCT,

    // ---- Each output bit is zero or one bit of a or b. If a count or an index says which, it is the last input.
    OP_REVERSE_BYTES, // within each lane
    OP_REVERSE_LANES,
    OP_SPLAT_LOWEST,
    OP_SPLAT,
    OP_MERGE_HIGH,
    OP_MERGE_LOW,
    OP_MERGE_EVEN,
    OP_MERGE_ODD,
    OP_PICK_DOUBLEWORDS,
    OP_PAIR_LEFT_BY_LANES,
    OP_EXTRACT_LEFT,
    OP_EXTRACT_RIGHT,
    OP_EXTRACT_PAIR_LEFT,
    OP_EXTRACT_PAIR_RIGHT,
    OP_INSERT_LEFT,
    OP_INSERT_RIGHT,
    OP_REPLACE_WORDS, // every other one, by a constant
    OP_CLEAR_LEFT,
    OP_CLEAR_RIGHT,
    OP_LEFT_BY_OCTETS,
    OP_RIGHT_BY_OCTETS,
    // These move less than whole bytes.
    OP_LEFT_BY_BITS,
    OP_RIGHT_BY_BITS,
    OP_PAIR_LEFT_BY_BITS,
    OP_PAIR_RIGHT_BY_BITS,
    OP_QUADWORD_LEFT,
    OP_QUADWORD_RIGHT,
    OP_QUADWORD_RIGHT_SIGNED,
    OP_QUADWORD_ROTATE,
    OP_TRANSPOSE_BITS,
    OP_EXTEND_BYTES,
    OP_EXTEND_HALFWORDS,
    OP_EXTEND_WORDS,
    OP_SPREAD_SIGNS,
    OPERATION_COUNT,
};
