// One rank number's part in each job. A run has several jobs when a script below mpigrind launches them. They lie over
// one another by rank number: counts add up, while findings and endings are kept by job.
#pragma once

#include "aggregate/merge/inputs.h"
#include "aggregate/merge/places.h"

// Reads the files of the merger's present rank, which are sorted by job, and settles its state.
void read_rank(struct merger *merger, struct places *places, const struct inputs *inputs, const struct input *first,
               const struct input *end);

// One step of that: adds a file to the present rank and job.
void read_input(struct merger *merger, struct places *places, const struct input *input);
