// Guest instructions as the few operations on integers that matter for addresses. Each port decodes its instructions
// into these steps, and everything that reasons about them is the same on all architectures.
#pragma once

#include "runtime/core/instruction.h"
#include "runtime/core/module.h"

// What holds a value. The general registers come first, by their numbers.
enum place {
    COUNT_REGISTER = ARCH_GPR_COUNT, // ppc64le's CTR
    FIRST_TEMPORARY,                 // these two last for one instruction
    SECOND_TEMPORARY,
    FIRST_COMPARISON, // each holds the difference of what was compared
    PLACE_COUNT = FIRST_COMPARISON + 8,
    NO_PLACE = PLACE_COUNT, // reads as zero
    UNKNOWN_PLACE,
};

// Of a value to zero. Flipping the lowest bit negates one.
enum relation { IS_EQUAL, IS_NOT_EQUAL, IS_LESS, IS_NOT_LESS, IS_GREATER, IS_NOT_GREATER };

// The sum of a step is a + b * factor + constant.
enum step_kind {
    STEP_SUM,     // to = the sum
    STEP_PRODUCT, // to = a * b
    STEP_LOAD,    // to = the `size` bytes at the sum; NO_PLACE if they are no integer of 4 or 8 bytes
    STEP_STORE,   // those bytes = to; UNKNOWN_PLACE for another integer, and NO_PLACE for any other data
    // Unoptimised Fortran makes a number of a loop's test, and then compares that with zero.
    STEP_TRUTH,      // to = 1 if a has the relation, and otherwise 0
    STEP_COPY_TRUTH, // to = a if that is such a number, negated if the constant is 1; otherwise unknown
    STEP_BRANCH,     // taken if a has the relation
    STEP_CALL,
};

struct step {
    uint8_t kind;     // enum step_kind
    uint8_t to, a, b; // enum place
    uint8_t relation; // enum relation
    bool is_narrow;   // only the low 32 bits of the result count
    uint16_t size;
    int32_t factor;
    int64_t constant;
    uint64_t pc;
};

// Empty when zeroed but for `table`.
struct step_list {
    VECTOR(struct step) steps;
    uint64_t table; // from arch_table_address()
};

static inline bool step_is_access(const struct step *step)
{
    return step->kind == STEP_LOAD || step->kind == STEP_STORE;
}

static inline bool step_writes(const struct step *step, unsigned place)
{
    return step->to == place && step->kind != STEP_STORE && step->kind < STEP_BRANCH;
}

static inline struct step step_sum(unsigned to, unsigned a, unsigned b, int32_t factor, int64_t constant)
{
    return (struct step){.kind = STEP_SUM, .to = to, .a = a, .b = b, .factor = factor, .constant = constant};
}

static inline struct step step_copy(unsigned to, unsigned from)
{
    return step_sum(to, from, NO_PLACE, 0, 0);
}

static inline struct step step_of_kind(enum step_kind kind, unsigned to, unsigned a, unsigned b)
{
    return (struct step){.kind = kind, .to = to, .a = a, .b = b};
}

static inline struct step step_narrowed(struct step step, bool is_narrow)
{
    step.is_narrow = is_narrow;
    return step;
}

static inline struct step step_testing(enum step_kind kind, unsigned to, unsigned a, enum relation relation)
{
    return (struct step){.kind = kind, .to = to, .a = a, .b = NO_PLACE, .relation = relation};
}

// ---- steps.c

bool read_instruction(uint64_t pc, struct instruction *instruction);
// Appends the instruction's steps.
void steps_read(struct step_list *list, const struct instruction *instruction);
// Whether the address is in the module's global offset table, whose entries are constants once its code runs.
bool steps_read_table_entry(const struct module *module, uint64_t address, uint64_t *entry);

static inline void steps_add(struct step_list *list, struct step step)
{
    *VECTOR_PUSH(&list->steps) = step;
}

// ---- Each architecture has these.

// The address from which the function reaches static data, if a register holds one throughout; or 0.
uint64_t arch_table_address(const struct module *module, uint64_t function);
// Appends steps, whose `pc` may be left out. A register that the instruction writes and no step does becomes unknown.
void arch_read_steps(struct step_list *list, const struct instruction *instruction);
// The registers that a call returns its result in, a bit each. Compiled code reads no other that a call has changed.
uint32_t arch_result_registers(void);
