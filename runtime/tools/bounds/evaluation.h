// Symbolic execution of a function, which passes each block once.
//
// Inside a loop, values are forms in what registers and slots held at the start of the round. Each of those symbols has
// an initial value, which is a form in the symbols of the loop around; and a change, if a round only adds to it. For
//
//     for (j = 0; j < m; j++)
//         for (i = 0; i < n; i++)
//             a[j * n + i] = 0;
//
// the address is a + 8 j n + 8 i in the inner loop's symbols, where i starts at 0 and changes by 1. Putting in the
// initial values gives a + 8 j n in the outer loop's. Whatever is loaded from elsewhere than a slot, or is chosen by a
// branch, gets a symbol that has neither. So a loaded or swapped pointer is never affine.
#pragma once

#include "runtime/tools/bounds/form.h"
#include "runtime/tools/bounds/slots.h"

// A form, as evaluation_form() gives it.
typedef uint32_t value_id;

enum symbol_kind {
    SYMBOL_OPAQUE,
    SYMBOL_HEADER, // what a location held at the start of a round, or for loop 0 at the function's entry
    SYMBOL_DRIFT,  // a part of a stride that cannot be known ahead, as when only some rounds advance an index
    SYMBOL_TRUTH,  // 1 if `source` has the relation to zero, and otherwise 0
};

struct value_symbol {
    uint8_t kind, relation;
    uint16_t location; // an enum place, or PLACE_COUNT and the index of a slot
    uint32_t loop;
    value_id source; // for a drift that was loaded: the address, which must not move
    value_id initial, change, after_loop;
};

// An access to memory that is no slot.
struct touch {
    const struct step *step;
    uint32_t block;
    value_id address;
};

struct branch_test {
    value_id difference;    // 0 if the block ends in no such test
    enum relation relation; // on which the branch is taken
};

struct evaluation {
    const struct flow_graph *graph;
    struct slots slots;
    VECTOR(struct touch) touches;
    struct branch_test *tests; // of each block
    VECTOR(struct value_symbol) symbols;

    VECTOR(struct form) forms;
    struct map header_symbols;
    size_t location_count;
    value_id **arrivals; // for each block, what its predecessors have left
    struct loop_states *loops;
};

void evaluation_run(struct evaluation *evaluation, const struct flow_graph *graph, const struct module *module,
                    const struct function_facts *facts);
void evaluation_free(struct evaluation *evaluation);

struct form evaluation_form(const struct evaluation *evaluation, value_id value);

static inline struct value_symbol *evaluation_symbol(const struct evaluation *evaluation, symbol_id symbol)
{
    return &evaluation->symbols.items[symbol / 2];
}

// Whether the form counts from the function's frame, or from a constant address in its module.
bool evaluation_is_own_address(const struct evaluation *evaluation, const struct form *form);

// What a round of its loop adds to a header symbol. Unknown if a round does anything else.
struct form evaluation_change(struct evaluation *evaluation, symbol_id symbol);
// Whether all the symbols are that loop's, and have a change.
bool evaluation_is_affine(struct evaluation *evaluation, const struct form *form, uint32_t loop);
// Whether all the symbols are that loop's, and never change in it.
bool evaluation_is_invariant(struct evaluation *evaluation, const struct form *form, uint32_t loop);
// What a round adds to an affine form.
struct form evaluation_stride(struct evaluation *evaluation, const struct form *form);
// The form's value in the first round of that loop, in the symbols of the loop around.
struct form evaluation_first_round(struct evaluation *evaluation, const struct form *form, uint32_t loop);
