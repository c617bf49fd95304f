// Reads the words of a command such as `report` or `status` by a table, which also gives its --help. The options of a
// run are another matter, since they come from files too and are passed on to ranks: see options.h.
#pragma once

#include "common/base.h"

struct flag {
    const char *name;   // "--top"
    const char *value;  // "=N", "[=N]" if it may be left out, or ""
    const char **given; // set to the value, or to "" if there is none
    const char *help;
};

enum unknown_flags { REFUSE_UNKNOWN_FLAGS, UNKNOWN_FLAGS_ARE_OPERANDS };
enum flags_outcome { FLAGS_TAKEN, FLAGS_WANT_HELP, FLAGS_MISTAKEN };

// The table ends with a NULL name. argv[0] is the command's name, and -o stands for --output. Moves the operands to
// argv[0 .. *argc). After a mistake, *error is a line that the caller frees.
enum flags_outcome flags_parse(const struct flag *flags, enum unknown_flags unknown, int *argc, char **argv,
                               char **error);

// A line for each on stdout, with its help starting at that column.
void flags_print(const struct flag *flags, int column);
