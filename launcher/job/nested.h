// A job that is launched below mpigrind, by a script, make or any other program that it checks.
#pragma once

#include "launcher/command_line/command_line.h"

// Replaces this process with the launcher at `path`, whose `arguments` are changed so that each rank is checked. The
// job gets a run directory of its own, inside that of the options. Its status is its own, so that whatever started it
// goes on as it would natively; the mpigrind at the top gives the verdict.
_Noreturn void nested_job_exec(const struct command_line *line, const char *path, char *const *arguments);
