// Merging inputs into one HDF5 file.
#pragma once

#include "aggregate/merge/inputs.h"

// The root attribute that holds inputs.digest, by which a stale file is noticed.
#define DIGEST_ATTRIBUTE "inputs_digest"

// The inputs must have ranks. The file appears atomically. `world_size` may be 0.
bool merge_inputs(struct inputs *inputs, size_t world_size, const char *path, bool show_progress, char **error);
