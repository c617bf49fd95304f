// An access that unoptimised code makes by adding an index to the start of an array must be in that array. An optimiser
// folds constants into that start, which can then lie in any other variable.
#pragma once

#include "runtime/core/instrumenter.h"
#include "runtime/services/variables/variables.h"

// The addresses of a local array count from the register that its function keeps for its frame.
struct index_check {
    uint64_t start;
    struct room room;
    unsigned frame_register, size;
    bool is_write, is_by_gcc;
    // If the scale is not 0, the access is at the room's start plus that many times this register.
    uint8_t index_register, index_scale;
    const struct dynamic_array *array; // if it is one, the room has only its frame
};

// Gives each instruction of the block its check, or NULL. Returns whether there is any.
bool indexes_plan(struct emitter *emitter, const struct module *module, struct function_extent function,
                  const struct index_check **checks);
void index_emit(struct emitter *emitter, const struct index_check *check);

// Lean: the access is outside the room. Its data is the check. In struct workspace, `distance` is how far the access
// is from the room's start, and `first` is the frame's register.
void service_index_outside(struct thread *thread, const struct service *service);
void index_report(struct thread *thread, const struct index_check *check);
