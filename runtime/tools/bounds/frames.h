// Anchors, which keep a cached range of addresses from outliving what it describes.
//
// A range counts from a word, its anchor, that is read at each test. For a function's frame that is the negated stack
// pointer at the function's entry, or 0 once it has returned. So the range follows the frame to any depth of the stack,
// and matches nothing while another function's variables lie there. A function gets the code that keeps its anchor
// only when a range in its frame is first wanted.
#pragma once

#include "runtime/core/instrumenter.h"
#include "runtime/services/variables/variables.h"

// Of all that is not on the thread's stack. It gets a new value when modules or threads come and go.
extern uint64_t static_anchor;
void static_anchor_renew(void);

// Another module may later have a function at the same address.
static inline uint64_t function_key(const struct module *module, uint64_t start)
{
    return start ^ (uint64_t)module->id << 48;
}

// The anchor for a place in a frame, or NULL if it is not being kept yet. It needs libc.
const uint64_t *frames_anchor(struct thread *thread, const struct surroundings *place);
// Hook context too.
void frames_forget(struct thread *thread);

struct frame_cell;
// NULL unless the anchor of the function that this is a part of is being kept.
struct frame_cell *frames_cell_of(struct thread *thread, const struct module *module, uint64_t part);
bool frames_are_followed(struct thread *thread);
void frames_emit_at_start(struct emitter *emitter, struct frame_cell *frame);
void frames_emit_after(struct emitter *emitter, struct frame_cell *frame);
