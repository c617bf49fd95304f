// What --omit leaves out of a result that is to be shared.
#pragma once

#include "aggregate/support/interner.h"

#define OMIT_HELP "leave out source, arguments or both, before sharing"

struct omissions {
    bool source, arguments;
};

// `list` is such as "source,arguments", or NULL for nothing.
bool omissions_parse(struct omissions *omissions, const char *list, char **error);
// The command, or just its program.
const char *shared_command(const struct omissions *omissions, struct interner *texts, const char *command);
