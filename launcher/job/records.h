// The records of a run that is under way, those of the jobs below it included.
#pragma once

#include "common/run_directory/files.h"

// Their paths, for name_list_free().
name_list records_list(const char *directory);

// Gives ranks that are being killed a few seconds to finish their records.
void records_await(const char *directory);
