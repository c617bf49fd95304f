// Valgrind's monitor commands, for GDB's `monitor` and for VALGRIND_MONITOR_COMMAND. The general ones, such as
// v.info, work under every tool; one that a tool offers says so if that tool does not run.
#pragma once

#include <stdio.h>

#include "runtime/core/tool.h"

// Answers the client request.
extern const struct tool monitor_tool;

enum monitor_result {
    MONITOR_DONE,
    MONITOR_REFUSED, // its arguments were wrong, and the answer says how
    MONITOR_UNKNOWN, // nothing was written, so the caller may try commands of its own
};

// Runs one command line, such as "xb 0x1000 8", and writes the answer as plain lines to `answer`, or to the log if
// that is NULL. It stops the world itself, which nests. Host context on `thread`, or inside
// signals_borrow_thread(thread, ...).
enum monitor_result monitor_run(struct thread *thread, const char *line, FILE *answer);
