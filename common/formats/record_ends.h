// A look at the first and last chunks of a rank's record, while it may still be growing.
#pragma once

#include "common/base.h"
#include "common/formats/record.h"

// Each returns false if that chunk is not there, or is of another type.
bool record_read_process(const char *path, struct record_process *process);
bool record_read_end(const char *path, struct record_end *end);
