// The argument registers as they were when the program called into MPI. Entering the library makes all registers
// defined, and a Fortran binding passes on values whose variables only the original arguments point to.
#pragma once

#include "runtime/core/port.h"
#include "runtime/core/thread.h"
#include "runtime/services/shadow/shadow.h"

enum { REGISTER_ARGUMENT_COUNT = sizeof((const uint8_t[]){ARCH_ARGUMENT_REGISTERS}) };

// The narrowest that a Fortran binding reads. Some take an INTEGER where C has an MPI_Aint.
enum { FORTRAN_INTEGER_SIZE = 4 };

struct mpi_entry {
    uint64_t stack_pointer; // 0 once a call has used the entry
    bool is_by_reference;   // the program called a Fortran binding
    unsigned tainted; // a bit for each register with undefined bits; `undefined` and `origins` are stale for the rest
    uint64_t values[REGISTER_ARGUMENT_COUNT], undefined[REGISTER_ARGUMENT_COUNT];
    origin_id origins[REGISTER_ARGUMENT_COUNT];
};

static inline uint64_t entry_argument(const struct mpi_entry *entry, unsigned index)
{
    return index < REGISTER_ARGUMENT_COUNT ? entry->values[index]
                                           : *(const uint64_t *)arch_argument_address(entry->stack_pointer, index);
}

// For the mpi_entered event. Lean context, with no lock.
void entry_note(const struct thread *thread);
