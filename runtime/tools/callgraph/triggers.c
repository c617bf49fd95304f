// The options that name functions: --toggle-collect, --dump-before, --dump-after, --zero-before and --trace-calls.
#include <stdlib.h>
#include <string.h>

#include "runtime/core/lock.h"
#include "runtime/findings/output.h"
#include "runtime/services/costs/code_info.h"
#include "runtime/tools/callgraph/profile.h"

struct pattern {
    const char *option, *text;
    enum trigger trigger;
};

static struct lock lock = LOCK_INITIALIZER(LOCK_TRIGGERS);
static struct map matched; // by the address of a pattern's text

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

// As it is shown, with or without its parameters, or Fortran's module or underscore; or as the linker spells it.
static bool names(const char *pattern, const struct symbol_match *function)
{
    const char *name = function->name, *end = strchr(name, 0), *module_end = strstr(name, "::");
    for (const char *open = name; (open = strchr(open + 1, '('));)
        if (matches(pattern, name, open))
            return true;
    if (module_end && strstr(function->symbol, "_MOD_") && matches(pattern, module_end + 2, end))
        return true;
    return matches(pattern, name, end) || (end[-1] == '_' && matches(pattern, name, end - 1)) ||
           matches(pattern, function->symbol, strchr(function->symbol, 0));
}

static void visit_patterns(void (*visit)(const struct pattern *pattern, void *context), void *context)
{
    const struct options *options = &process.options;
    const struct {
        const char *option;
        const string_list *patterns;
        enum trigger trigger;
    } lists[] = {
        {"--toggle-collect", &options->toggle_collect, TRIGGER_TOGGLE},
        {"--dump-before", &options->dump_before, TRIGGER_DUMP_BEFORE},
        {"--dump-after", &options->dump_after, TRIGGER_DUMP_AFTER},
        {"--zero-before", &options->zero_before, TRIGGER_ZERO_BEFORE},
    };
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (size_t j = 0; j < lists[i].patterns->count; j++)
            visit(&(struct pattern){lists[i].option, lists[i].patterns->items[j], lists[i].trigger}, context);
    if (options->trace_calls && *options->trace_calls)
        visit(&(struct pattern){"--trace-calls", options->trace_calls, TRIGGER_TRACE}, context);
}

struct candidate {
    struct symbol_match function;
    uint32_t triggers;
};

static void try_pattern(const struct pattern *pattern, void *context)
{
    struct candidate *candidate = context;
    if (!names(pattern->text, &candidate->function))
        return;
    candidate->triggers |= pattern->trigger;
    lock_acquire(&lock);
    map_put(&matched, (uint64_t)pattern->text, true);
    lock_release(&lock);
}

uint32_t triggers_of(uint64_t address)
{
    const struct options *options = &process.options;
    if (!options->trace_calls && !triggers_change_counting())
        return 0;
    struct candidate candidate = {.triggers = options->trace_calls && !*options->trace_calls ? TRIGGER_TRACE : 0};
    if (code_info_function(address, &candidate.function) && *candidate.function.name)
        visit_patterns(try_pattern, &candidate);
    return candidate.triggers;
}

static void note_if_unmatched(const struct pattern *pattern, void *context)
{
    (void)context;
    if (map_get(&matched, (uint64_t)pattern->text))
        return;
    char *option = xasprintf("%s=%s", pattern->option, pattern->text);
    log_note_once(NOTE_REMARK, option, 0,
                  "%s names no function that was called with instrumentation on. Was it inlined?", option);
    free(option);
}

void triggers_note_unmatched(void)
{
    visit_patterns(note_if_unmatched, NULL);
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
