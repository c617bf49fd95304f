// Merging inputs into one HDF5 file.
#pragma once

#include "aggregate/merge/inputs.h"
#include "aggregate/merge/places.h"

// The inputs must have ranks. The file appears atomically. `world_size` may be 0.
bool merge_inputs(struct inputs *inputs, size_t world_size, const char *path, bool show_progress, char **error);
// One step of that: adds a file to the merger's present rank.
void read_input(struct merger *merger, struct places *places, const struct input *input);
