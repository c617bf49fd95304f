// Keeps a rank's counts safe from the end of its job. A service thread writes a checkpoint at intervals, and at once
// when another rank is about to bring the job down. It also answers `mpigrind status` and `mpigrind control`.
#pragma once

#include "runtime/core/tool.h"

// Comes after the record is closed, so that a failing rank's own record is whole before it waits for the others.
extern const struct tool control_tool;
