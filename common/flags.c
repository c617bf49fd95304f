// A value that is required may follow "=", or be the next word.
#include "common/flags.h"

#include <stdio.h>

#include "common/compare.h"
#include "common/suggestion.h"

static const char *long_form(const char *word)
{
    return equal(word, "-o") ? "--output" : word;
}

static const struct flag *find_flag(const struct flag *flags, const char *word)
{
    for (const struct flag *flag = flags; flag->name; flag++) {
        const char *rest = after_prefix(long_form(word), flag->name);
        if (rest && (!*rest || *rest == '='))
            return flag;
    }
    return NULL;
}

// `next` may be NULL. Returns whether it took that word too.
static bool take_value(const struct flag *flag, const char *word, const char *next, char **error)
{
    const char *rest = long_form(word) + strlen(flag->name);
    bool needs_value = flag->value[0] == '=', takes_next = needs_value && !*rest;
    *flag->given = takes_next ? next : rest + (*rest == '=');
    if (*rest && !flag->value[0])
        *error = xasprintf("%s takes no value", flag->name);
    else if (needs_value && (!*flag->given || !**flag->given))
        *error = xasprintf("%s needs a value, as in %s%s", word, flag->name, flag->value);
    return takes_next;
}

static char *describe_unknown(const struct flag *flags, const char *command, const char *word)
{
    struct suggestion suggestion = {.typed = word};
    for (const struct flag *flag = flags; flag->name; flag++)
        suggestion_consider(&suggestion, flag->name);
    if (suggestion.nearest)
        return xasprintf("%s has no option %s; did you mean %s?", command, word, suggestion.nearest);
    return xasprintf("%s has no option %s; see mpigrind %s --help", command, word, command);
}

enum flags_outcome flags_parse(const struct flag *flags, enum unknown_flags unknown, int *argc, char **argv,
                               char **error)
{
    const char *command = argv[0];
    int operands = 0;
    bool are_flags_over = false;
    *error = NULL;
    for (int i = 1; i < *argc && !*error; i++) {
        bool is_flag = !are_flags_over && argv[i][0] == '-';
        const struct flag *flag = is_flag ? find_flag(flags, argv[i]) : NULL;
        if (is_flag && (equal(argv[i], "--help") || equal(argv[i], "-h")))
            return FLAGS_WANT_HELP;
        if (flag)
            i += take_value(flag, argv[i], i + 1 < *argc ? argv[i + 1] : NULL, error);
        else if (is_flag && equal(argv[i], "--"))
            are_flags_over = true;
        else if (is_flag && unknown == REFUSE_UNKNOWN_FLAGS)
            *error = describe_unknown(flags, command, long_form(argv[i]));
        else
            argv[operands++] = argv[i];
    }
    *argc = operands;
    return *error ? FLAGS_MISTAKEN : FLAGS_TAKEN;
}

void flags_print(const struct flag *flags, int column)
{
    for (const struct flag *flag = flags; flag->name; flag++) {
        int length = printf("  %s%s%s", equal(flag->name, "--output") ? "-o, " : "", flag->name, flag->value);
        printf("%*s%s\n", length < column ? column - length : 1, "", flag->help);
    }
}
