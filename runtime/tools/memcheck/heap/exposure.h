// Keeps the heap safe for RDMA. MPI remembers which pages it has shown a device at an address, until it sees libc
// unmap them, and it cannot see what our heap does. A later message would be taken from, or put into, the old pages.
//
// So a span is exposed once MPI may have seen an address in it. The invariant is that an exposed address keeps its
// page for the life of the process. When such a span is no longer used, its pages join a pool, from which later spans
// are cut. For example, two neighbouring buffers of 3 MiB that were sent and freed can become one of 5 MiB.
#pragma once

#include "runtime/tools/memcheck/heap/span.h"

// ---- exposure.c. These are lean. memcheck.h has what the MPI layer calls.

// How many bytes from the start of the span are exposed.
uint64_t span_exposed_size(const struct span *span);
// For the mpi_entered event: any argument of a call into MPI may be a buffer.
void exposure_note_call(const struct thread *thread);
// Exposed pages are leaving their span, and may become part of one that is not exposed as a whole.
void exposure_forget_recent(void);

// ---- exposed_pool.c. With the spans' lock held. Sizes are whole pages, which have no shadow while in the pool.

void exposed_pool_add(uint64_t start, uint64_t size);
// Returns 0 if no run of pages is that long. They still hold old data.
uint64_t exposed_pool_take(uint64_t size);
// Likewise, but makes up the size with fresh pages, after the first *exposed_size bytes. Returns 0 if the pool is
// empty or there is no memory.
uint64_t exposed_pool_take_extended(uint64_t size, uint64_t *exposed_size);
