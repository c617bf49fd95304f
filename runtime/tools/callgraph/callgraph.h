// The call graph: calls and costs by function, edge, calling context and instruction. It drives the simulators.
#pragma once

#include "runtime/core/tool.h"

extern const struct tool callgraph_tool;
extern const struct tool_commands callgraph_commands;

// These act on every thread. Host context, holding no lock, with any tool but `none`.

// With instrumentation off, nothing is counted, and only memory checking has calls traced. The simulated caches are
// empty when it comes on.
void callgraph_set_instrumentation(bool on);
// Writes the counts so far as a phase with this name, and starts the next from zero.
void callgraph_dump(const char *name);
void callgraph_zero(void);
