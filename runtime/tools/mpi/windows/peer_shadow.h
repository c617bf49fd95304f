// Reads the shadow memory of a near rank, which takes no part in a passive epoch and so cannot be asked.
#pragma once

#include "runtime/tools/mpi/exchange/runs.h"

// Adds the wholly undefined bytes of `count` elements at `address` in that process, as offsets into the packed data.
// What the kernel does not let it read counts as defined.
void peer_shadow_read(int pid, const struct layout *layout, uint64_t address, uint64_t count, struct run_writer *runs);
