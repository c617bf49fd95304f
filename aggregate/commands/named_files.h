// The files that a run's options name, and that can be written only when all its ranks have ended. Scripts for
// Valgrind read them: CTest, for one, looks for findings in just the file that it gave to --log-file.
#pragma once

#include "aggregate/aggregate.h"
#include "aggregate/query/run.h"

// Complains of each file that it cannot write, and returns how many those were.
size_t named_files_write(struct run *run, const struct finish_request *request);
