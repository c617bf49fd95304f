// Symbolic execution of one round of a loop. Every value is a linear form of the inputs, or unknown. An input is what a
// register or a slot held at the start of the round, and a slot is a word at a constant place in the frame or the
// module. So a pointer that is loaded from anywhere else is unknown, and no walk is ever made of it.
#pragma once

#include "runtime/core/instruction.h"

enum {
    COUNT_REGISTER = ARCH_GPR_COUNT, // ppc64le's CTR
    FIRST_SLOT,
    MOST_SLOTS = 16,
    INPUT_COUNT = FIRST_SLOT + MOST_SLOTS,
    MOST_TERMS = 4,
    MOST_GUARDS = 48,
    MOST_TOUCHES = 64,
    COMPARISON_FIELDS = 8,
};

// All zero is unknown. Arithmetic is modulo 2^64.
struct form {
    bool is_known;
    bool is_narrow; // only the low 32 bits are those of the sum, and the others are zero
    bool is_truth;  // not known, but 1 if the machine's `truth` holds and otherwise 0
    uint8_t term_count;
    uint8_t inputs[MOST_TERMS];
    uint64_t factors[MOST_TERMS], constant;
};

// Flipping the lowest bit negates one.
enum relation { IS_EQUAL, IS_NOT_EQUAL, IS_LESS, IS_NOT_LESS, IS_GREATER, IS_NOT_GREATER };

struct test {
    struct form left, right; // unknown if the test is
    enum relation relation;
    bool is_narrow, is_unsigned;
    bool tells_only_equality;
};

struct slot {
    struct form address;
    unsigned size; // 4 or 8; the input of the former is sign-extended
};

// Widening is taken to keep the sum, which holds while the sum fits in 32 bits.
struct guard {
    struct form form;
    bool is_unsigned;
};

struct touch {
    struct form address;
    uint64_t pc;
    unsigned size;
    unsigned slot; // its input, or 0
    bool is_write, is_conditional, is_before_exit;
};

struct machine {
    struct form values[INPUT_COUNT];
    struct test comparisons[COMPARISON_FIELDS], truth;
    struct slot slots[MOST_SLOTS];
    struct guard guards[MOST_GUARDS];
    struct touch touches[MOST_TOUCHES];
    unsigned slot_count, guard_count, touch_count;
    uint64_t module_start, module_end;
    uint32_t slot_bases; // a bit for each register that always points at the frame or at the module
    bool is_conditional; // the current instruction is skipped in some rounds
    bool has_passed_exit, has_unknown_store;
};

static inline struct form form_constant(uint64_t constant)
{
    return (struct form){.is_known = true, .constant = constant};
}

static inline struct form form_input(unsigned input)
{
    return (struct form){.is_known = true, .term_count = 1, .inputs = {input}, .factors = {1}};
}

// With each input's value, or with each input's change in a round if `constant` is left out. Any context.
static inline uint64_t form_terms(const struct form *form, const uint64_t *inputs)
{
    uint64_t sum = 0;
    for (unsigned i = 0; i < form->term_count; i++)
        sum += form->factors[i] * inputs[form->inputs[i]];
    return sum;
}

// a + b * factor, of all 64 bits or of the low 32.
struct form machine_add(struct machine *machine, struct form a, struct form b, uint64_t factor, bool is_narrow);
struct form machine_multiply(struct machine *machine, struct form a, struct form b, bool is_narrow);
struct form machine_sign_extend(struct machine *machine, struct form value);
// The same value, with no narrow sum.
struct form machine_widen(struct machine *machine, struct form value);

void machine_set(struct machine *machine, unsigned reg, struct form value);
void machine_forget_registers(struct machine *machine, uint32_t gprs);
void machine_compare(struct machine *machine, unsigned field, struct form left, struct form right, bool is_narrow);
// Unoptimised Fortran makes a number of a loop's test, and compares that with 0. Only the newest keeps its meaning.
struct form machine_make_truth(struct machine *machine, struct test test);
// The test itself, or the one that it stands for if it compares such a number.
struct test machine_resolve(const struct machine *machine, struct test test);
// A load of fewer than 8 bytes zero-extends.
struct form machine_load(struct machine *machine, uint64_t pc, struct form address, unsigned size);
void machine_store(struct machine *machine, uint64_t pc, struct form address, unsigned size, struct form value);

// ---- Each architecture has these.

// See `slot_bases`.
uint32_t arch_slot_bases(bool is_unoptimised);
// Carries out an instruction that transfers no control.
void arch_evaluate(struct machine *machine, const struct instruction *instruction);
// Carries out a conditional branch, and returns the test on which it is taken.
struct test arch_evaluate_branch(struct machine *machine, const struct instruction *instruction);
