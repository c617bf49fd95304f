// The rules and steps that only ppc64le needs, and the table that says which serves each operation. Lean context.
#pragma once

#include "runtime/arch/ppc64le/decoder/opcode.h"
#include "runtime/tools/definedness/rules.h"

typedef unsigned __int128 quadword;

// Every plan is the start of one of these.
struct power_plan {
    struct step_plan plan;
    uint8_t operation; // enum operation
    uint8_t size;      // the row's
    uint32_t word;
    uint64_t constants[MAX_INPUTS]; // of the inputs that are OPERAND_CONSTANT
    struct branch_fields branch;
};

static inline const struct power_plan *power_plan_of(const struct step_plan *plan)
{
    return (const struct power_plan *)plan;
}

enum rule_trait {
    NARROWS = 0x1,          // only the low `size` bytes of each input count
    SAME_IS_CONSTANT = 0x2, // the result does not depend on the first two inputs if they are one register
    SAME_IS_COPY = 0x4,     // or it is that register
    SWAPS = 0x8,            // the rule takes them the other way round
    IS_INTEGER = 0x10,      // step_integer() knows it, unless it is on vectors or memory
    SIMULATED = 0x20,       // and gives its value too
    MOVES_BYTES = 0x40,     // for rule_move: a constant count or index makes it a fixed rearrangement
};

struct rule_row {
    rule_function *rule;
    uint16_t variant;
    uint8_t traits;      // enum rule_trait
    step_function *step; // if the shared steps do not serve
};

// The variant of rule_move is the bits of the count or index that matter, or 0 if there is none, or this for all.
enum { WHOLE_COUNT = UINT16_MAX };

extern const struct rule_row rule_table[OPERATION_COUNT];

// ---- General registers, the condition register and XER (integer.c).

step_function step_integer;
// A register or constant input of at most 8 bytes.
struct word scalar_input(const struct thread *thread, const struct step_plan *plan, unsigned input);
// The origin of an undefined input or flag.
origin_id origin_of_inputs(const struct thread *thread, const struct step_plan *plan);
// The cell of a field of the condition register, from its truths.
struct word field_of(struct word less, struct word greater, struct word equal, struct word summary);

// ---- Branches, traps and the whole condition register (control.c).

step_function step_jump, step_trap, step_from_cr, step_to_cr;

// ---- Vectors (vector.c).

rule_function rule_split, rule_scalar_pairs, rule_copy_element, rule_half_lanes, rule_compare_lanes,
    rule_permute_extended, rule_pick_bits, rule_low_bits, rule_count_signs, rule_alignment_indexes, rule_outer_product;
step_function step_by_length;
enum { OR_EITHER_ZERO = 0x100 }; // added to the enum comparison of rule_compare_lanes
// The undefined ones among the bits that 8 index bytes pick from a source of `bits` bits.
uint64_t undefined_in_picks(struct word indexes, quadword undefined, unsigned bits);

static inline quadword quadword_of(const uint64_t *words, unsigned size)
{
    return size > 8 ? (quadword)words[1] << 64 | words[0] : words[0];
}

static inline void quadword_put(uint64_t *words, quadword value)
{
    words[0] = (uint64_t)value;
    words[1] = value >> 64;
}

// ---- Instructions that only move bits (moves.c).

rule_function rule_move;
// What the plan's instruction makes of these inputs.
quadword moved_bits(const struct step_plan *plan, quadword a, quadword b, uint64_t count);
quadword reversed_bytes(quadword bytes);

// ---- Looking at the code that follows (lookahead.c). Host context.

// Whether it is a load whose bytes are next compared one by one. GCC expands strcmp and strncmp like that, with loads
// that run past the strings' ends once it has seen that they stay within a page.
bool loads_string(const struct instruction *load);
// Where a branch leads if it is taken. All returns lead to one made-up address, and other indirect branches to 0.
uint64_t taken_side_of(const struct instruction *branch);
