// Keeps hold of the files that the guest's code came from, so that a rebuild during the run loses no name. The caller
// holds the output lock.
#pragma once

#include "common/symbolizer/symbolizer.h"
#include "runtime/core/module.h"

// A symbolizer for the file that was loaded, whatever has its path now.
struct symbolizer *binaries_open_symbolizer(const struct module *module);
void binaries_loaded(const struct module *module);
// Keeps the module's file mapped, since a leak or the profile may refer to it later. It takes the lock itself.
void binaries_unloading(struct module *module);
// Copies to the run directory each file that has been replaced or removed since it was loaded.
void binaries_save_replaced(void);
// A loaded module whose file has been changed under it, or NULL. It needs no lock.
const struct module *binaries_find_overwritten(void);

struct record_module binaries_describe(const struct module *module);
