// Reads suppression files.
#include <stdlib.h>
#include <string.h>

#include "common/compare.h"
#include "common/formats/line_reader.h"
#include "suppressions/types.h"

static bool is_number(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

static bool is_brace(const char *line)
{
    return !strcmp(line, "{") || !strcmp(line, "}");
}

static const char *const location_prefixes[] = {
    [LOCATION_FUNCTION] = "fun:", [LOCATION_OBJECT] = "obj:", [LOCATION_SOURCE] = "src:"};

static bool is_location(const char *line)
{
    for (size_t i = 0; i < COUNT_OF(location_prefixes); i++)
        if (has_prefix(line, location_prefixes[i]))
            return true;
    return !strcmp(line, "...");
}

static char *add_location(struct line_reader *reader, struct suppression *entry, char *line)
{
    if (!is_location(line))
        return line_reader_error(reader, "expected 'fun:', 'obj:', 'src:', '...' or '}', not '%s'", line);
    struct suppression_location location = {.kind = LOCATION_FUNCTION};
    while (location.kind != LOCATION_ANY_FRAMES && !has_prefix(line, location_prefixes[location.kind]))
        location.kind++;
    if (location.kind != LOCATION_ANY_FRAMES) {
        char *pattern = trim_blanks(strchr(line, ':') + 1);
        char *colon = strrchr(pattern, ':');
        if (location.kind == LOCATION_SOURCE && colon && is_number(colon + 1)) {
            location.line = strtoul(colon + 1, NULL, 10);
            *colon = 0;
        }
        // Valgrind shows a symbol's version, which differs between systems and which our frames leave out.
        if (location.kind == LOCATION_FUNCTION)
            *strchrnul(pattern, '@') = 0;
        if (!*pattern)
            return line_reader_error(reader, "'%s' needs a name after it", location_prefixes[location.kind]);
        location.pattern = xstrdup(pattern);
    }
    *VECTOR_PUSH(&entry->locations) = location;
    return NULL;
}

static char *set_leak_kinds(struct line_reader *reader, struct suppression *entry, char *list)
{
    entry->kinds = 0;
    for (char *word; (word = strsep(&list, ","));) {
        word = trim_blanks(word);
        uint64_t kinds = strcmp(word, "all") ? 0 : LEAK_KIND_BITS;
        for (size_t i = 0; i < COUNT_OF(leak_kind_words); i++)
            if (!strcmp(word, leak_kind_words[i]))
                kinds = KIND_BIT(FINDING_LEAK_DEFINITE + i);
        if (!kinds && strcmp(word, "none") != 0)
            return line_reader_error(
                reader, "'%s' is no kind of leak: use definite, indirect, possible, reachable, all or none", word);
        entry->kinds |= kinds;
    }
    return NULL;
}

static bool set_type(struct suppression *entry, const char *name, enum type_shape *shape)
{
    for (size_t i = 0; i < COUNT_OF(suppression_types); i++) {
        const struct suppression_type *type = &suppression_types[i];
        if (!has_prefix(name, type->name))
            continue;
        const char *rest = name + strlen(type->name);
        if (type->shape == TYPE_SIZED ? is_number(rest) || !strcmp(rest, "*") : !*rest) {
            entry->kinds = type->kinds;
            entry->access_size = strtoul(rest, NULL, 10);
            *shape = type->shape;
            return true;
        }
    }
    for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++)
        if (!strcmp(name, finding_kind_name(kind)))
            entry->kinds = KIND_BIT(kind);
    *shape = TYPE_PLAIN;
    return entry->kinds;
}

static bool names_our_tool(char *tools)
{
    for (char *tool; (tool = strsep(&tools, ","));) {
        tool = trim_blanks(tool);
        if (!strcasecmp(tool, "Memcheck") || !strcasecmp(tool, "CoreError") || !strcasecmp(tool, "mpigrind"))
            return true;
    }
    return false;
}

// Takes the lines under the type, less the closing brace.
static char *add_body_line(struct line_reader *reader, struct suppression *entry, enum type_shape shape, char *line)
{
    if (shape == TYPE_WITH_PARAMETER && !entry->parameter) {
        if (is_location(line))
            return line_reader_error(reader, "expected the parameter, such as 'write(buf)', above '%s'", line);
        entry->parameter = xstrdup(line);
        return NULL;
    }
    if (shape == TYPE_WITH_LEAK_KINDS && !entry->locations.count && has_prefix(line, LEAK_KINDS_PREFIX))
        return set_leak_kinds(reader, entry, line + strlen(LEAK_KINDS_PREFIX));
    char **condition = has_prefix(line, "detail:")   ? &entry->detail
                       : has_prefix(line, "loaded:") ? &entry->loaded
                                                     : NULL;
    if (!condition)
        return add_location(reader, entry, line);
    if (*condition || entry->locations.count)
        return line_reader_error(reader, "'detail:' and 'loaded:' may each come once, above the locations");
    *condition = xstrdup(trim_blanks(strchr(line, ':') + 1));
    return NULL;
}

static bool names_a_place(const struct suppression *entry)
{
    for (size_t i = 0; i < entry->locations.count; i++)
        if (entry->locations.items[i].kind != LOCATION_ANY_FRAMES)
            return true;
    return false;
}

// Reads from after the opening brace. An entry of another tool, or of an unknown type, is left with no kinds: each
// version of Valgrind adds types, and one file serves them all.
static char *read_entry(struct line_reader *reader, struct suppressions *set, struct suppression *entry)
{
    unsigned opened_at = reader->number;
    char *line = line_reader_next(reader);
    if (!line || is_brace(line))
        return line_reader_error(reader, "expected the entry's name after '{'");
    entry->name = xstrdup(line);
    entry->line = reader->number;

    line = line_reader_next(reader);
    char *colon = line ? strchr(line, ':') : NULL;
    if (!colon || is_location(line) || has_prefix(line, LEAK_KINDS_PREFIX))
        return line_reader_error(reader, "expected a tool and a type, such as 'Memcheck:Leak', under the name '%s'",
                                 entry->name);
    *colon = 0;
    bool is_ours = names_our_tool(line);
    const char *type = trim_blanks(colon + 1);
    enum type_shape shape = TYPE_PLAIN;
    if (is_ours && !set_type(entry, type, &shape)) {
        *VECTOR_PUSH(&set->warnings) =
            line_reader_error(reader, "the entry '%s' is skipped, since its type '%s' is unknown", entry->name, type);
        is_ours = false;
    }

    while ((line = line_reader_next(reader)) && !is_brace(line)) {
        char *error = is_ours ? add_body_line(reader, entry, shape, line) : NULL;
        if (error)
            return error;
    }
    if (!line || *line != '}')
        return line_reader_error(reader, "the entry that opens on line %u has no '}'", opened_at);
    if (is_ours && !names_a_place(entry))
        return line_reader_error(reader, "the entry '%s' needs a 'fun:', 'obj:' or 'src:' line", entry->name);
    return NULL;
}

static void free_entry(struct suppression *entry)
{
    for (size_t i = 0; i < entry->locations.count; i++)
        free(entry->locations.items[i].pattern);
    free(entry->locations.items);
    free(entry->name);
    free(entry->file);
    free(entry->parameter);
    free(entry->detail);
    free(entry->loaded);
}

char *suppressions_load(struct suppressions *set, const char *path)
{
    struct line_reader reader;
    char *error = line_reader_open(&reader, path, "suppression file");
    for (char *line; !error && (line = line_reader_next(&reader));) {
        struct suppression entry = {.file = xstrdup(path)};
        error = strcmp(line, "{") != 0 ? line_reader_error(&reader, "expected '{' on a line of its own, not '%s'", line)
                                       : read_entry(&reader, set, &entry);
        if (!error && entry.kinds)
            *VECTOR_PUSH(&set->entries) = entry;
        else
            free_entry(&entry);
    }
    line_reader_close(&reader);
    return error;
}

void suppressions_clear(struct suppressions *set)
{
    for (size_t i = 0; i < set->entries.count; i++)
        free_entry(&set->entries.items[i]);
    free(set->entries.items);
    for (size_t i = 0; i < set->warnings.count; i++)
        free(set->warnings.items[i]);
    free((void *)set->warnings.items);
    *set = (struct suppressions){0};
}
