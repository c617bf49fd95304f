// The options that name functions: --toggle-collect, --dump-before, --dump-after, --zero-before and --trace-calls.
#include <stdlib.h>
#include <string.h>

#include "runtime/tools/callgraph/profile.h"
#include "runtime/tools/costs/code_info.h"

bool triggers_change_counting(void)
{
    const struct options *options = &process.options;
    return options->toggle_collect.count || options->dump_before.count || options->dump_after.count ||
           options->zero_before.count;
}

// `*` and `?` are the only wildcards, because C++ names hold brackets.
static bool matches(const char *pattern, const char *name, const char *name_end)
{
    const char *after_star = NULL, *star_took = NULL;
    while (name < name_end) {
        if (*pattern == '*') {
            after_star = ++pattern;
            star_took = name;
        } else if (*pattern == '?' || *pattern == *name) {
            pattern++;
            name++;
        } else if (after_star) {
            pattern = after_star;
            name = ++star_took;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}

// As it is shown, with or without its parameters or Fortran's underscore; or as the linker spells it.
static bool names(const char *pattern, const struct symbol_match *function)
{
    const char *name = function->name, *end = strchr(name, 0);
    for (const char *open = name; (open = strchr(open + 1, '('));)
        if (matches(pattern, name, open))
            return true;
    return matches(pattern, name, end) || (end[-1] == '_' && matches(pattern, name, end - 1)) ||
           matches(pattern, function->symbol, strchr(function->symbol, 0));
}

static bool any_names(const string_list *patterns, const struct symbol_match *function)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (names(patterns->items[i], function))
            return true;
    return false;
}

uint32_t triggers_of(uint64_t address)
{
    const struct options *options = &process.options;
    if (!options->trace_calls && !triggers_change_counting())
        return 0;
    uint32_t triggers = options->trace_calls && !*options->trace_calls ? TRIGGER_TRACE : 0;
    struct symbol_match function;
    if (!code_info_function(address, &function) || !*function.name)
        return triggers;
    triggers |= options->trace_calls && names(options->trace_calls, &function) ? TRIGGER_TRACE : 0;
    triggers |= any_names(&options->toggle_collect, &function) ? TRIGGER_TOGGLE : 0;
    triggers |= any_names(&options->dump_before, &function) ? TRIGGER_DUMP_BEFORE : 0;
    triggers |= any_names(&options->dump_after, &function) ? TRIGGER_DUMP_AFTER : 0;
    triggers |= any_names(&options->zero_before, &function) ? TRIGGER_ZERO_BEFORE : 0;
    return triggers;
}

static void dump(struct callgraph_thread *profile, const char *when, const struct function *function)
{
    char *function_name = call_trace_name(function->address), *name = xasprintf("%s %s", when, function_name);
    phases_cut(name);
    phases_catch_up(profile);
    free(name);
    free(function_name);
}

void triggers_enter(struct callgraph_thread *profile, const struct function *function, bool is_call)
{
    if (is_call && function->triggers & TRIGGER_DUMP_BEFORE)
        dump(profile, "before", function);
    if (is_call && function->triggers & TRIGGER_ZERO_BEFORE) {
        phases_cut(NULL);
        phases_catch_up(profile);
    }
    if (function->triggers & TRIGGER_TOGGLE)
        profile->is_toggled = !profile->is_toggled;
}

void triggers_leave(struct callgraph_thread *profile, const struct function *function)
{
    if (function->triggers & TRIGGER_TOGGLE)
        profile->is_toggled = !profile->is_toggled;
    if (function->triggers & TRIGGER_DUMP_AFTER)
        dump(profile, "after", function);
}
