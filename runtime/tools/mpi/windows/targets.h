// What a one-sided call says of its target: whether that fits the target's window, and the call's other side.
#pragma once

#include "runtime/tools/mpi/collectives.h"
#include "runtime/tools/mpi/windows/windows.h"

// Its address is 0, so that it gives offsets from the call's displacement.
struct block target_block(const struct mpi_call *call);
// Before the call, whose target is one of the window's ranks. It holds its finding.
void targets_check(const struct window *window, struct mpi_frame *frame);
