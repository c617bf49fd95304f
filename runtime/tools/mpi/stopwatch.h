// A monotonic clock for timing each MPI call, where two readings of the system's would cost as much as a small message.
// It reads the processor's counter, if the kernel trusts that for its own clock. Hook and host context.
#pragma once

#include <stdint.h>

// The counter's rate is measured from the first of these to the second, which is called once, with `mpi.lock` held.
void stopwatch_start(void);
void stopwatch_calibrate(void);

uint64_t stopwatch_ns(void);

static inline uint64_t stopwatch_since(uint64_t start_ns)
{
    int64_t elapsed = (int64_t)(stopwatch_ns() - start_ns);
    return elapsed > 0 ? elapsed : 0;
}
