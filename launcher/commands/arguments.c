// Turns what flags_parse() says into the launcher's ways of ending.
#include "launcher/commands/arguments.h"

#include <stdio.h>
#include <stdlib.h>

#include "launcher/support/message.h"

int arguments_parse(const char *usage, const struct flag *flags, enum unknown_flags unknown, int argc, char **argv)
{
    char *error = NULL;
    if (flags_parse(flags, unknown, &argc, argv, &error) == FLAGS_WANT_HELP) {
        fputs(usage, stdout);
        flags_print(flags, HELP_COLUMN);
        exit(fflush(stdout) != 0);
    }
    if (error)
        refuse(EXIT_OWN_FAILURE, "%s", error);
    return argc;
}
