// Reading the words of one of the launcher's own commands.
#pragma once

#include "common/flags.h"

enum { HELP_COLUMN = 22 };

// Like flags_parse(), but it returns the number of operands, and refuses a mistake. For --help it prints `usage` and
// the flags, and exits.
int arguments_parse(const char *usage, const struct flag *flags, enum unknown_flags unknown, int argc, char **argv);
