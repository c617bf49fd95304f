// Which functions ran most since a reader last asked. Finding out visits every calling context of the thread, so a
// reader asks only as often as context_count() can pay for.
#pragma once

#include "runtime/tools/mpi/state.h"

enum cost_reader { FOR_SAMPLES, FOR_TIMELINE, COST_READER_COUNT };

// Adds to a list of `count`, as leading_functions_add() does.
void leading_functions_take(struct thread *thread, enum cost_reader reader, struct record_slice_cost *list,
                            size_t count);
// As it was at the last of those.
size_t context_count(void);

// The list keeps the greatest costs, in no order, and then zeros.
void leading_functions_add(struct record_slice_cost *list, size_t count, struct record_slice_cost cost);
// Appends a chunk: the head, and the list that follows it in memory, less its zeros.
void leading_functions_write(enum record_type type, const void *head, size_t head_size, size_t count);
