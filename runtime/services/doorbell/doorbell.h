// The doorbell is the one file that idle ranks poll (see common/run_directory/doorbell.h). Whoever leaves something for
// them in the run directory rings it, and they look only when the count of rings has changed. Any thread, in a process
// that has the service thread.
#pragma once

#include <stdint.h>

enum { DOORBELL_POLL_MS = 250 };

// These two are for the service thread. Returns how often it has rung already.
uint64_t doorbell_start(void);
// From now on the ranks of this host share one look at it every DOORBELL_POLL_MS.
void doorbell_share(void);

uint64_t doorbell_rings(void);
void doorbell_ring(void);
