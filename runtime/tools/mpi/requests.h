// Calls that start, test and complete requests.
#pragma once

#include "runtime/tools/mpi/operation.h"

// Notes the handles that the call was given, since the library overwrites those that it completes.
void requests_begin(struct frame *frame);
// The operation that the frame's handle at `index` stood for when the call began, or NULL.
struct operation *requests_operation(const struct frame *frame, size_t index);
// As runtime_request_completed().
bool requests_complete(struct frame *frame, int64_t index, const struct arrival *arrival);
// After a wait or test that failed, and so may have completed any of them.
void requests_recover(struct frame *frame);

void start_begin(struct frame *frame);
void start_undo(struct frame *frame);
void partition_ready_begin(struct frame *frame);
void partition_arrived_end(struct frame *frame);
