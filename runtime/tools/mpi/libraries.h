// Tells MPI's objects from the program's as they load, and puts the wrappers in place. Tool callbacks.
#pragma once

#include "common/formats/requests.h"
#include "runtime/core/module.h"

void libraries_loaded(struct module *module);
void libraries_unloaded(struct module *module);

// The wrapped function whose real entry is there, or NULL. It searches them all.
const struct mpi_function *wrapped_function(uint64_t address);
