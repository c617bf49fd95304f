// The tables of `mpigrind diff`. Edits move addresses and lines, so functions are matched by name.
#pragma once

#include "aggregate/report/report.h"

// `report` is of the new run. Both runs have the same events.
void print_total_changes(struct report *report, struct run *old);
// The critical path, efficiency and traffic, if both runs have clocks.
void print_parallel_changes(struct report *report, struct run *old);
// With as many ranks as before, by their total cost. Otherwise by their cost on the busiest rank.
void print_function_changes(struct report *report, struct run *old);
