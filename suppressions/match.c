// Matches findings against entries. Entries were mostly written against Valgrind's reports, so the few spellings in
// which its versions and ours differ are matched loosely.
#include <stdlib.h>
#include <string.h>

#include "common/compare.h"
#include "common/formats/variable_line.h"
#include "suppressions/types.h"

// Only * and ? are special, unlike in fnmatch(): names of operators and parameters hold brackets.
static bool wildcard_matches(const char *pattern, const char *text)
{
    const char *after_star = NULL;
    const char *retry_at = NULL;
    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry_at = text;
        } else if (*pattern == '?' || *pattern == *text) {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++retry_at;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}

static bool name_matches(const char *pattern, const char *name)
{
    return wildcard_matches(pattern, name ? name : "???");
}

// Valgrind refuses clone3, and names each of its own string routines after one of the functions that it replaces.
static bool is_valgrind_name(const char *pattern, const char *symbol)
{
    static const struct {
        const char *theirs, *ours;
    } names[] = {
        {"clone", "clone3"}, {"memmove", "memcpy"}, {"bcmp", "memcmp"},        {"__memcmp_sse4_1", "memcmp"},
        {"index", "strchr"}, {"rindex", "strrchr"}, {"__GI_strlen", "strlen"},
    };
    for (size_t i = 0; symbol && i < COUNT_OF(names); i++)
        if (!strcmp(pattern, names[i].theirs) && !strcmp(symbol, names[i].ours))
            return true;
    return false;
}

static bool frame_matches(const struct suppression_location *location, const struct suppression_frame *frame,
                          bool is_innermost)
{
    switch (location->kind) {
    case LOCATION_FUNCTION:
        return name_matches(location->pattern, frame->symbol) || name_matches(location->pattern, frame->function) ||
               is_valgrind_name(location->pattern, frame->symbol);
    case LOCATION_OBJECT:
        // Under Valgrind, malloc and the string functions are in its own preloaded object.
        return name_matches(location->pattern, frame->object) ||
               (is_innermost && strstr(location->pattern, "vgpreload_"));
    default:
        return frame->file && (!location->line || location->line == frame->line) &&
               (wildcard_matches(location->pattern, basename(frame->file)) ||
                wildcard_matches(location->pattern, frame->file));
    }
}

// The locations must match the innermost frames; any frames beyond them are free.
static bool stack_matches(const struct suppression *entry, const struct suppression_subject *subject)
{
    size_t location = 0;
    size_t frame = 0;
    size_t after_ellipsis = 0;
    size_t retry_at = 0;
    while (location < entry->locations.count) {
        const struct suppression_location *wanted = &entry->locations.items[location];
        if (wanted->kind == LOCATION_ANY_FRAMES) {
            after_ellipsis = ++location;
            retry_at = frame;
        } else if (frame < subject->frame_count && frame_matches(wanted, &subject->frames[frame], frame == 0)) {
            location++;
            frame++;
        } else if (after_ellipsis && frame < subject->frame_count) {
            location = after_ellipsis;
            frame = ++retry_at;
        } else {
            return false;
        }
    }
    return true;
}

// Drops "socketcall." and whatever is between brackets, and turns arrows into dots: "writev(vector[...])" is
// "writev(vector[0])", and "fcntl(lock->l_len)" is "fcntl(lock.l_len)".
static void simplify_parameter(const char *parameter, char *simple, size_t size)
{
    static const char prefix[] = "socketcall.";
    if (has_prefix(parameter, prefix))
        parameter += strlen(prefix);
    size_t length = 0;
    while (*parameter && length + 1 < size) {
        bool is_arrow = !strncmp(parameter, "->", 2);
        simple[length++] = is_arrow ? '.' : *parameter;
        parameter += is_arrow;
        parameter = *parameter == '[' ? strchrnul(parameter, ']') : parameter + 1;
    }
    simple[length] = 0;
}

static bool parameter_matches(const char *pattern, const char *parameter)
{
    char simple_pattern[160];
    char simple[160];
    simplify_parameter(pattern, simple_pattern, sizeof simple_pattern);
    simplify_parameter(parameter ? parameter : "", simple, sizeof simple);
    return wildcard_matches(simple_pattern, simple);
}

static bool is_loaded(const char *pattern, const struct suppression_subject *subject)
{
    const char *path = NULL;
    for (size_t i = 0; subject->object_path && (path = subject->object_path(i)); i++)
        if (wildcard_matches(pattern, path))
            return true;
    return false;
}

bool suppressions_may_match(const struct suppressions *set, enum finding_kind kind)
{
    for (size_t i = 0; i < set->entries.count; i++)
        if (set->entries.items[i].kinds & KIND_BIT(kind))
            return true;
    return false;
}

static bool detail_matches(const char *pattern, const char *detail)
{
    char *description = detail_without_variable(detail);
    bool matches = wildcard_matches(pattern, description);
    free(description);
    return matches;
}

struct suppression *suppressions_match(const struct suppressions *set, const struct suppression_subject *subject)
{
    for (size_t i = 0; i < set->entries.count; i++) {
        struct suppression *entry = &set->entries.items[i];
        if ((entry->kinds & KIND_BIT(subject->kind)) &&
            (!entry->access_size || entry->access_size == subject->access_size) &&
            (!entry->parameter || parameter_matches(entry->parameter, subject->parameter)) &&
            (!entry->detail || detail_matches(entry->detail, subject->detail)) && stack_matches(entry, subject) &&
            (!entry->loaded || is_loaded(entry->loaded, subject)))
            return entry;
    }
    return NULL;
}
