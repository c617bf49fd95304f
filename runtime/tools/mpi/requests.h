// Calls that start, test and complete requests.
#pragma once

#include "runtime/tools/mpi/operation.h"

// Notes the handles that the call was given, since the library overwrites those that it completes.
void requests_begin(struct mpi_frame *frame);
// The operation that the frame's handle at `index` stood for when the call began, or NULL.
struct operation *requests_operation(const struct mpi_frame *frame, size_t index);
// As runtime_request_completed().
bool requests_complete(struct mpi_frame *frame, int64_t index, const struct arrival *arrival);
// After a wait or test that failed, and so may have completed any of them.
void requests_recover(struct mpi_frame *frame);

void request_free_begin(struct mpi_frame *frame);
void start_begin(struct mpi_frame *frame);
void start_undo(struct mpi_frame *frame);
// A start may replace a handle, as Open MPI does while a buffered send's last message is under way. The frame then no
// longer finds that request, so this comes last.
void start_follow_new_handles(const struct mpi_frame *frame);
void partition_ready_begin(struct mpi_frame *frame);
void partition_arrived_end(struct mpi_frame *frame);
