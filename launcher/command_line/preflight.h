// Checks everything that can be known to be wrong before a rank starts.
#pragma once

#include "launcher/command_line/command_line.h"

// Returns only if the run can go ahead.
void preflight_check(const struct command_line *line);
