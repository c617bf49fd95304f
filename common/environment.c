// Hides the guest's loader variables behind a prefix.
#include "common/environment.h"

#include <stdlib.h>
#include <string.h>

#include "common/base.h"
#include "common/compare.h"

#define HIDDEN "MPIGRIND_HIDDEN_"

static bool needs_hiding(const char *entry)
{
    // libdw would ask a debuginfod server from inside every rank.
    static const char *const prefixes[] = {"LD_", "GLIBC_TUNABLES=", "MALLOC_", "DEBUGINFOD_", HIDDEN};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (has_prefix(entry, prefixes[i]))
            return true;
    return false;
}

char **environment_hide(char *const *environment)
{
    size_t count = 0;
    while (environment && environment[count])
        count++;
    char **hidden = xcalloc(count + 1, sizeof(char *));
    for (size_t i = 0; i < count; i++)
        hidden[i] = xasprintf("%s%s", needs_hiding(environment[i]) ? HIDDEN : "", environment[i]);
    return hidden;
}

void environment_free(char **environment)
{
    for (char **entry = environment; *entry; entry++)
        free(*entry);
    free(environment);
}

const char *environment_restore(const char *entry)
{
    return has_prefix(entry, HIDDEN) ? entry + strlen(HIDDEN) : entry;
}
