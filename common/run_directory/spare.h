// The spare directory takes the records that the run directory cannot: when that has been removed, or its disk is full
// or out of inodes. It has the same layout, lies in the host's memory, and is made only when it is needed. The mpigrind
// that named it reads the records for its summary and status, and removes it.
#pragma once

#include "common/run_directory/names.h"

// A new name, which the caller frees. Nothing is made.
char *spare_choose(void);
// Whether it was chosen on this host. On any other, nobody would read or remove it.
bool spare_is_local(const char *spare);

// Makes the spare of the run directory or, unless `job` is 0, of one of its nested jobs. Returns that directory, which
// the caller frees; or NULL.
char *spare_make(const char *spare, long job);
bool spare_is_used(const char *spare);
void spare_remove(const char *spare);
