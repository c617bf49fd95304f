// The table from an amd64 mnemonic to its rule, and to the form in which its operands reach that rule.
#pragma once

#include "runtime/tools/definedness/amd64/flag_rules.h"
#include "runtime/tools/definedness/amd64/shuffles.h"

enum form {
    FORM_UNLISTED,  // every output is undefined if any input is
    FORM_NO_EFFECT, // on shadow state
    FORM_DEFINES,   // its outputs, whatever the inputs
    FORM_PLAIN,     // what it reads are the rule's inputs and what it writes the outputs, in order
    FORM_ADDRESS,
    FORM_BRANCH,
    FORM_TRANSFER,
    FORM_ENTER,
    FORM_VECTOR, // the last `sources` operands are the inputs
    FORM_SCALAR, // the same, in the lowest lane only
    FORM_SIGN_MASKED,
    FORM_GATHER, // or scatter; `variant` is the size of an index
    FORM_ZERO_VECTORS,
    FORM_X87,
    FORM_X87_RESET,
    FORM_TILE,        // a load or a store
    FORM_SAVED_STATE, // `variant` is an enum saved_state
};

enum trait {
    SAME_IS_CONSTANT = 0x1, // the result does not depend on a register that is both its inputs
    READS_ALL = 0x2,        // of a register, although the decoder gives the size of only one half
    CONVERTS = 0x4,         // each operand has its own lane size
    SWAPS_INPUTS = 0x8,     // the first two
    SWAPS_OUTPUTS = 0x10,
    IMMEDIATE_IS_VARIANT = 0x20,
    IMMEDIATE_IS_PREDICATE = 0x40,
    MASK_BLENDS = 0x80,     // lanes that are not active come from the first source
    FIRST_IS_DONOR = 0x100, // of the upper lanes, although the destination is an input too
    X87_PUSHES = 0x200,
    X87_POPS = 0x400,
    X87_POPS_TWICE = 0x800,
    X87_STATUS = 0x1000,       // it sets or reads the condition codes
    WRITES_MASK_PAIR = 0x2000, // of which the decoder shows one
};

enum saved_state {
    STATE_RESTORES = 1, // added to the others
    STATE_X87 = 0,
    STATE_LEGACY = 2,
    STATE_STANDARD = 4,
    STATE_COMPACT = 6,
};

struct row {
    uint8_t lane; // in bytes; 0 if the operands say
    uint8_t form; // enum form
    uint8_t sources;
    rule_function *rule;
    uint16_t variant;
    uint16_t traits; // enum trait
    picker *pick;    // makes it a fixed shuffle, unless it has another rule and no immediate
};

extern const struct row rule_table[ZYDIS_MNEMONIC_MAX_VALUE + 1];

// The rules and steps that only amd64 needs. Lean context.
rule_function rule_string_compare, rule_carryless_multiply;
enum repeat { REPEAT_ALWAYS, REPEAT_WHILE_EQUAL, REPEAT_WHILE_DIFFERENT };
step_function *repeated_step(enum repeat repeat);
step_function step_x87_push, step_x87_pop, step_x87_pop_twice, step_x87_reset;
step_function step_saved_state, step_zero_vectors, step_enter, step_tile;
// Host context, before the first step_saved_state.
void saved_state_learn_layout(void);
