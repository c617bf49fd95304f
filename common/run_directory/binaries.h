// Copies of programs and libraries that were rebuilt or removed while they ran, from which a merge still takes names
// and lines. They lie in records/binaries/, and only their owner can read them.
#pragma once

#include "common/formats/record.h"
#include "common/run_directory/files.h"

// The same for every process that ran the same file. `records` is the folder.
struct run_path binary_copy_path(struct run_path records, const struct record_module *module, const char *module_path);

// Of all who try, on any host, one gets a descriptor to write the copy to. The others get -1.
int binary_copy_start(struct run_path copy);
// Closes the descriptor. A whole copy then gets its name, and any other is removed.
void binary_copy_finish(struct run_path copy, int descriptor, bool is_whole);
// Whether the copy is there, after a short wait for any process that is writing it.
bool binary_copy_await(struct run_path copy);
