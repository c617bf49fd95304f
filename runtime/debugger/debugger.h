// GDB's remote protocol, served by a thread that exists while a GDB is attached. It stops the program by having each
// thread wait, at rest, so checkpoints and live commands go on meanwhile. docs/gdb.md has the user's view.
#pragma once

#include "common/run_directory/files.h"
#include "runtime/core/tool.h"

// Comes after the tools that write the results, so that GDB hears of the end once they are safe.
extern const struct tool debugger_tool;

// On the service thread: starts serving the GDB whose files are in `folder`, and gives up on it if it is silent for
// that many seconds. Returns NULL, or why not.
const char *debugger_attach(struct run_path folder, long patience_seconds);

// Lets the program go on if it is waiting for a GDB, and returns whether it was. Any thread.
bool debugger_stop_waiting(void);

enum debugger_state { DEBUGGER_ABSENT, DEBUGGER_AWAITED, DEBUGGER_RUNS, DEBUGGER_HOLDS };

// Any thread.
enum debugger_state debugger_state(void);
