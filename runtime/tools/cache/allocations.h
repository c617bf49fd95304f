// Finds the heap blocks of the program, and the calls that they are named for. Hook and host context.
#pragma once

#include "runtime/core/module.h"
#include "runtime/core/thread.h"

// Notes the module's allocation functions. Without the memory checker, which reports each block itself, it also
// hooks them; they still run and count as ever.
void allocations_watch(const struct module *module);
