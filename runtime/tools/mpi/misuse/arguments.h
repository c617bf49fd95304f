// What MPI demands of a call's arguments. They are numbered from 1, and a set of them has a bit for each number. All
// these functions come after the call's action has filled in its operation.
#pragma once

#include "runtime/tools/mpi/misuse/misuse.h"
#include "runtime/tools/mpi/operation.h"

// ---- arguments.c

struct argument_name {
    char text[100]; // "Argument 'dest' of MPI_Send"
};

struct argument_name argument_name(const struct mpi_function *function, unsigned number);

// Those that MPI ignores in this call on this rank, or that it may ignore.
unsigned arguments_ignored(const struct mpi_frame *frame);

// Before the call: holds a finding for a value that MPI forbids and that libraries may let through.
void arguments_check(struct mpi_frame *frame);
// A buffer reaches the unaddressable byte at `address`. If that is because it is NULL or a misplaced MPI_IN_PLACE,
// holds that finding and returns true.
bool arguments_hold_missing_buffer(struct mpi_frame *frame, enum mpi_role role, uint64_t address);

// The call is ending the job: holds a finding that names the argument at fault, if one can be told. `error_class` is
// the library's verdict, such as "MPI_ERR_RANK", or NULL. Returns whether any argument is at fault.
bool arguments_explain(struct mpi_frame *frame, const char *error_class);
// Whether the class says that some argument is invalid.
bool error_class_blames_argument(const char *error_class);

// ---- undefined.c

// Reports the arguments that are undefined. Their values mean nothing, so this does not wait for the call's result.
void undefined_arguments_check(struct mpi_frame *frame, const struct mpi_entry *entry);

// ---- results.c

// Reports a place for a result that is too small, or is not addressable.
void results_check(struct mpi_frame *frame, const struct mpi_entry *entry);

// ---- constructors.c

// Holds a finding for a bad length or array of a datatype constructor.
void constructor_check(struct mpi_frame *frame);
