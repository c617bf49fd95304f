// A slot is a word at a constant place in a function's frame or module, which evaluation.h follows as it does a
// register. This decides which accesses are to slots, and when something that it cannot see may change one.
#pragma once

#include "common/containers/map.h"
#include "runtime/services/variables/variables.h"
#include "runtime/tools/bounds/flow.h"

enum { MOST_SLOTS = 1000 };

struct slot {
    uint8_t base; // the stack pointer or the frame pointer; NO_PLACE for a static one
    uint16_t size;
    bool is_exposed; // other code may have its address
    bool is_torn;    // it overlaps another
    int64_t offset;
};

// The function computes that address, and may pass it on.
struct taken_address {
    uint8_t base;
    int64_t offset;
};

struct loop_effects {
    bool calls, moves_stack;
    bool may_store_pointer; // by an address that is no slot's
};

struct slots {
    const struct module *module;
    const struct function_facts *facts;
    bool has_frame_pointer;
    VECTOR(struct slot) list;
    struct map by_place;
    VECTOR(struct taken_address) taken;
    struct loop_effects *effects; // of each loop, with those inside it
};

void slots_start(struct slots *slots, const struct flow_graph *graph, const struct module *module,
                 const struct function_facts *facts);
void slots_free(struct slots *slots);

bool slots_is_base(const struct slots *slots, unsigned place);
// Whether the step's address is a constant from the stack pointer or the frame pointer.
bool slots_is_local(const struct slots *slots, const struct step *step);
// Its index in the list, or -1 if there is no room for it.
int slots_find(struct slots *slots, unsigned base, int64_t offset, unsigned size);
