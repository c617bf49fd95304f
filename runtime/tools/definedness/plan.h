// A plan is a guest instruction lowered to what the precise step needs: where its inputs and outputs are, and the
// rule that leads from the first to the second. Each architecture makes plans; this folder carries them out, in lean
// context.
#pragma once

#include "arch_register_layout.h"
#include "runtime/tools/definedness/definedness.h"
#include "runtime/tools/definedness/word.h"

enum { MAX_INPUTS = 5, MAX_OUTPUTS = 4, VALUE_WORDS = ARCH_VECTOR_SIZE / 8 };

enum operand_kind { OPERAND_NONE, OPERAND_GPR, OPERAND_REGISTER, OPERAND_MEMORY, OPERAND_CONSTANT };

// A register operand either starts a cell of the register shadow or lies within one.
struct operand {
    uint16_t place; // a byte offset into the register shadow, or an index into the plan's addresses
    uint8_t kind;   // enum operand_kind
    uint8_t size;
    uint8_t span; // an input is repeated, and an output is padded with defined bytes, to this size
};

// Which lanes an instruction acts on. The others are not accessed in memory, and keep or lose their old contents.
struct masking {
    struct operand mask;      // a bit a lane, unless `by_sign`
    struct operand otherwise; // what the other lanes of the first output get; zero if there is none
    uint8_t lanes;
    uint8_t memory_lanes; // lane i reads element i % memory_lanes; 0 if the whole operand is read regardless
    bool by_sign;         // the mask is a vector, and each lane's top bit counts
    bool packed;          // the active lanes lie side by side in memory
    bool decides;         // an undefined mask is reported, as the condition of the accesses
    struct operand index; // of a gather or scatter: a vector of offsets
    uint8_t lane_size;    // in memory
    struct taint_mask touched;
};

// What a translator may do inline instead of calling the step, if the plan's addresses are defined and its memory is
// addressable. Each makes the written flags defined, so those that compute are only for where the flags are not read.
enum shortcut {
    SHORTCUT_NONE,
    SHORTCUT_IF_DEFINED, // with defined inputs, the outputs, all registers, become defined
    // The first input's undefined bits go to the one output, changed as its value is:
    SHORTCUT_COPY,
    SHORTCUT_SIGN_EXTEND,
    SHORTCUT_MASK,
    SHORTCUT_SHIFT_LEFT, // in the order of enum shift
    SHORTCUT_SHIFT_RIGHT,
    SHORTCUT_SHIFT_RIGHT_SIGNED,
};

struct step_plan;
struct evaluation;
typedef void step_function(struct thread *thread, const struct step_plan *plan);
typedef void rule_function(struct evaluation *evaluation);

struct step_plan {
    step_function *step;
    rule_function *rule;
    uint32_t address_gprs; // a bit for each register that forms an address
    uint8_t input_count, output_count;
    uint8_t lanes, lane_bits; // a scalar is one lane
    uint16_t variant;         // the rule's own parameter
    uint8_t level;            // enum check_level
    uint8_t shortcut;         // enum shortcut
    bool trusts_loads;        // loads pass as addressable and defined
    bool may_overrun;         // a load may run on past the end of its block; those bytes are undefined
    bool same_inputs;         // the first two inputs are one register
    bool writes_mask;         // the first output has one bit a lane
    struct operand inputs[MAX_INPUTS], outputs[MAX_OUTPUTS];
    struct operand donor; // a register that is copied over the first output's before that is written
    uint32_t flags_read, flags_written;
    uint64_t flags_computed; // the written flags, and notes on them, that the rule gives; the rest become defined
    uint64_t constant;
    struct address addresses[2];
    struct masking masking;
    const uint8_t *picks;  // for rule_rearrange
    struct branch *branch; // for step_branch
};

struct input {
    uint64_t undefined[VALUE_WORDS]; // as many as the operand spans
    uint64_t values[VALUE_WORDS];    // see input_values()
    origin_id origins[VALUE_WORDS];  // only when origins are tracked
};

// One run of a rule. It finds the outputs and `flags` zeroed, and sets their undefined bits.
struct evaluation {
    struct thread *thread;
    const struct step_plan *plan;
    uint64_t addresses[2];
    struct input inputs[MAX_INPUTS];
    uint64_t outputs[MAX_OUTPUTS][VALUE_WORDS];
    uint64_t flags;
    bool undecided;   // set by a rule whose instruction branches on undefined bits
    struct word mask; // the active lanes, which a rule that moves lanes may change
    uint64_t active;  // the mask as it really is
};

static inline bool plan_checks(const struct step_plan *plan)
{
    return plan->level >= CHECK_LOADER;
}

static inline unsigned words_in(unsigned size)
{
    return (size + 7) / 8;
}
