// The value of --omit.
#include "aggregate/support/omissions.h"

#include "aggregate/support/text.h"

bool omissions_parse(struct omissions *omissions, const char *list, char **error)
{
    if (!list)
        return true;
    bool is_both = equal(list, "source,arguments") || equal(list, "arguments,source");
    *omissions = (struct omissions){is_both || equal(list, "source"), is_both || equal(list, "arguments")};
    return omissions->source || omissions->arguments ||
           fail(error, "--omit is source, arguments or source,arguments, not '%s'", list);
}

const char *shared_command(const struct omissions *omissions, struct interner *texts, const char *command)
{
    return omissions->arguments ? intern_format(texts, "%.*s", (int)strcspn(command, " "), command) : command;
}
