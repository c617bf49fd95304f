// What the profilers need to know from the guest's files while it runs. Any thread, in hook or host context.
#pragma once

#include "common/symbolizer/symbolizer.h"
#include "runtime/core/module.h"
#include "runtime/services/costs/parameters.h"

// Where the instruction at `address` is in the record, or 0 if its own costs are not kept, because no report could
// give it a line.
code_ref code_info_line_ref(uint64_t address);

// The symbol of the function that starts at `address`. Its strings last for good.
bool code_info_function(uint64_t address, struct symbol_match *match);

// NULL if the debug information does not tell. The result lasts for good.
const struct parameters *code_info_parameters(uint64_t function);
