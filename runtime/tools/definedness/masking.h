// The parts of the precise step that go lane by lane, for plans with a mask. Lean context.
#pragma once

#include "runtime/tools/definedness/access.h"

// Whether all the memory that the instruction accesses is addressable and defined. It may say no in error.
bool active_lanes_are_clean(const struct thread *thread, const struct step_plan *plan);

// Sets the evaluation's mask, and returns the origin of its undefined bits.
origin_id masking_begin(struct evaluation *evaluation);

// As checked_load(), guest_values() and checked_store(), for the active lanes of a memory operand. The other lanes
// read as defined zeros.
void masked_load(struct evaluation *evaluation, struct operand operand, struct input *input);
void masked_values(struct evaluation *evaluation, struct operand operand, uint64_t *values);
void masked_store(struct evaluation *evaluation, struct operand operand, const uint64_t *undefined,
                  const origin_id *origins);

// Gives the lanes of the first output that are not active what they get instead.
void masking_apply(struct evaluation *evaluation, origin_id *origins);
