// An access that unoptimised code makes by adding an index to the start of an array must be in that array. An optimiser
// folds constants into that start, which can then lie in any other variable.
#pragma once

#include "runtime/core/instrumenter.h"
#include "runtime/services/variables/variables.h"

// The addresses of a local array count from the frame pointer.
struct index_check {
    uint64_t start;
    struct room room;
    unsigned size;
    bool is_write, is_by_gcc;
};

struct index_state {
    uint64_t offset; // of the access, from room.low
};

THREAD_STATE(struct index_state, index_state_of);

// For the current instruction, whose address is `start` and an index. NULL unless an array starts there. With a
// `frame_offset`, `start` counts from the frame pointer, which is that far below the canonical frame address.
const struct index_check *index_check_make(struct emitter *emitter, uint64_t start, uint64_t frame_offset);
// Lean: the access is outside the room. Its data is the check.
void service_index_outside(struct thread *thread, const struct service *service);
void index_report(struct thread *thread, const struct index_check *check);

// Each architecture has these. The first is a quick look at a block, and the second is only for unoptimised functions.
bool arch_may_index(const struct block_source *source);
void arch_emit_index_check(struct emitter *emitter);
