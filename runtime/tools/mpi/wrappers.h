// Links the wrappers that suit an MPI library into the guest, and answers their requests. Host context.
#pragma once

#include "common/containers/map.h"
#include "runtime/tools/mpi/state.h"

struct mpi_library {
    struct module *module;
    const char *family;            // "openmpi", "mpich", "standard", or NULL
    struct map functions;          // addresses, by library_key() of their names
    struct map standard_functions; // the addresses of those that are no extension
    char *build_problem;           // why no wrappers could be built for it, if that was tried
    struct map data;               // addresses, by hash_bytes() of their names
};

// The same for a C function and its Fortran names, once the prefix and suffix are gone: "send", "x_comm_shrink".
uint64_t library_key(const char *name, size_t length);

// Builds them if there are none that have all its functions. Returns NULL, and the reason in a line that the caller
// frees, if there are none that can be used.
const struct mpi_wrappers *wrappers_load(struct mpi_library *library, char **problem);
// Gives the wrappers what they still lack from a module of the C runtime.
void wrappers_import_from(const struct module *module);

// ---- wrapper_requests.c and exchange/channel_requests.c

struct request {
    const char *name; // NULL ends a table
    uint64_t (*answer)(struct thread *thread, uint64_t first_argument);
};

extern const struct request channel_requests[];

// A new guest address that stands for a request in common/formats/requests.h, or 0.
uint64_t request_address(const char *name);
