// Reads the Callgrind format, as Valgrind's manual describes it, into the same counts that a rank record gives.
// Callgrind names the deeper levels of a recursion f'2, f'3 and so on; they count under f, and only once.
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "aggregate/merge/readers.h"
#include "aggregate/support/files.h"
#include "common/formats/line_reader.h"

enum { MAX_POSITIONS = 4, MAX_LINE_SIZE = 1 << 20 };
enum name_space { NAMES_OF_OBJECTS, NAMES_OF_FILES, NAMES_OF_FUNCTIONS, NAME_SPACES };

struct named_function {
    int64_t row;
    bool is_reentry;
};

struct reader {
    struct merger *merger;
    struct map names[NAME_SPACES]; // by the number in brackets
    struct event_map events;
    struct part_row part;
    size_t position_count, line_position;
    uint64_t positions[MAX_POSITIONS];
    const char *object, *function_file, *file;
    const char *callee_object, *callee_file, *ignored;
    struct named_function function, callee;
    bool is_call_next;
    uint64_t calls;
    bool has_header, needs_totals, has_totals, has_costs;
    const char *cache_model;
};

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t");
}

static bool take_number(const char **text, uint64_t *number)
{
    if (!isdigit((unsigned char)**text))
        return false;
    char *end = NULL;
    errno = 0;
    *number = strtoull(*text, &end, after_prefix(*text, "0x") ? 16 : 10);
    *text = skip_spaces(end);
    return !errno;
}

// "(7) name" defines a number, and "(7)" uses it.
static bool take_name(struct reader *reader, enum name_space space, const char *text, const char **name)
{
    text = skip_spaces(text);
    uint64_t number = 0;
    const char *rest = text + 1;
    bool is_numbered = text[0] == '(' && take_number(&rest, &number) && *rest == ')';
    text = is_numbered ? skip_spaces(rest + 1) : text;
    if (is_numbered && !*text) {
        *name = map_get_pointer(&reader->names[space], number);
        return *name != NULL;
    }
    *name = merger_text(reader->merger, space != NAMES_OF_FUNCTIONS && equal(text, "???") ? "" : text);
    if (is_numbered)
        map_put(&reader->names[space], number, (uintptr_t)*name);
    return true;
}

static struct named_function find_function(struct reader *reader, const char *object, const char *file,
                                           const char *name)
{
    struct merger *merger = reader->merger;
    const char *tick = strrchr(name, '\'');
    bool is_reentry = tick && tick[1] && !tick[1 + strspn(tick + 1, "0123456789")];
    size_t length = min_u64(is_reentry ? (size_t)(tick - name) : strlen(name), strcspn(name, "@"));
    name = equal(name, "???") ? "(no symbol)" : intern_format(&merger->texts, "%.*s", (int)length, name);
    struct function_row function = {.name = name, .file = file, .object = object};
    uint64_t key = intern(&merger->texts, &function, sizeof function);
    if (!map_get(&merger->named_functions, key))
        map_put(&merger->named_functions, key, merger_add_function(merger, function) + 1);
    return (struct named_function){map_get(&merger->named_functions, key) - 1, is_reentry};
}

static bool take_positions(struct reader *reader, const char **text)
{
    for (size_t i = 0; i < reader->position_count; i++) {
        char sign = **text;
        uint64_t number = 0;
        if (sign == '*' || sign == '+' || sign == '-')
            *text = skip_spaces(*text + 1);
        if (sign != '*' && !take_number(text, &number))
            return false;
        if (sign == '-')
            reader->positions[i] -= number;
        else
            reader->positions[i] = sign == '*' || sign == '+' ? reader->positions[i] + number : number;
    }
    return true;
}

static void add_call(struct reader *reader, const uint64_t *costs)
{
    struct merger *merger = reader->merger;
    struct named_function caller = reader->function;
    struct named_function callee = reader->callee;
    bool is_recursive = callee.is_reentry || (callee.row == caller.row && !caller.is_reentry);
    size_t edge = merger_entry(merger, LEDGER_EDGES, &(struct edge_row){caller.row, callee.row});
    ledger_add(&merger->ledgers[LEDGER_EDGES], edge, COLUMN_CALLS, reader->calls);
    if (!is_recursive)
        merger_add_costs(merger, LEDGER_EDGES, edge, &reader->events, costs, 0);
    // With --separate-recs=1 a function calls itself by its own name, and that cost is already counted.
    if (!caller.is_reentry && (callee.row != caller.row || callee.is_reentry))
        merger_add_function_costs(merger, &reader->part, &reader->events, 0, NULL, costs);
    struct part_row called = reader->part;
    called.function = callee.row;
    merger_add_function_costs(merger, &called, &reader->events, reader->calls, NULL, NULL);
}

static void add_own_costs(struct reader *reader, const uint64_t *costs)
{
    struct merger *merger = reader->merger;
    int64_t function = reader->function.row;
    merger_add_function_costs(merger, &reader->part, &reader->events, 0, costs,
                              reader->function.is_reentry ? NULL : costs);
    // The format has no calling contexts, so each function is a root.
    merger_add_costs(merger, LEDGER_CONTEXTS,
                     merger_entry(merger, LEDGER_CONTEXTS, &(struct context_row){NO_ROW, function}), &reader->events,
                     costs, 0);
    int64_t line = reader->line_position < reader->position_count ? reader->positions[reader->line_position] : 0;
    if (line <= 0 || !reader->file[0])
        return;
    struct function_row *row = &merger->functions.items[function];
    if (!row->line && reader->file == row->file)
        row->line = line;
    merger_add_costs(merger, LEDGER_LINES,
                     merger_entry(merger, LEDGER_LINES, &(struct line_row){function, reader->file, line}),
                     &reader->events, costs, 0);
}

static bool read_costs(struct reader *reader, const char *text)
{
    uint64_t costs[MAX_EVENTS] = {0};
    if (!reader->events.count || reader->function.row == NO_ROW || !take_positions(reader, &text))
        return false;
    for (size_t i = 0; *text; i++) {
        if (i == reader->events.count || (*text != '.' && !take_number(&text, &costs[i])))
            return false;
        if (*text == '.' && !costs[i])
            text = skip_spaces(text + 1);
    }
    reader->part.function = reader->function.row;
    if (reader->is_call_next)
        add_call(reader, costs);
    else
        add_own_costs(reader, costs);
    reader->is_call_next = reader->has_totals = false;
    reader->has_costs = true;
    reader->merger->rank->has_counts = true;
    return true;
}

static bool read_function_line(struct reader *reader, const char *key, const char *value)
{
    const char *name = NULL;
    if (!take_name(reader, NAMES_OF_FUNCTIONS, value, &name))
        return false;
    if (equal(key, "fn")) {
        reader->file = reader->function_file;
        reader->function = find_function(reader, reader->object, reader->file, name);
    } else if (equal(key, "cfn")) {
        reader->callee = find_function(reader, reader->callee_object ? reader->callee_object : reader->object,
                                       reader->callee_file ? reader->callee_file : reader->file, name);
        reader->callee_object = reader->callee_file = NULL;
    }
    return true;
}

// KEY=VALUE. Keys that are not known, such as those of jumps, cost nothing.
static bool read_assignment(struct reader *reader, const char *key, const char *value)
{
    const struct {
        const char *key;
        enum name_space space;
        const char **target;
    } places[] = {
        {"ob", NAMES_OF_OBJECTS, &reader->object},      {"cob", NAMES_OF_OBJECTS, &reader->callee_object},
        {"fl", NAMES_OF_FILES, &reader->function_file}, {"fi", NAMES_OF_FILES, &reader->file},
        {"fe", NAMES_OF_FILES, &reader->file},          {"cfi", NAMES_OF_FILES, &reader->callee_file},
        {"cfl", NAMES_OF_FILES, &reader->callee_file},  {"jfi", NAMES_OF_FILES, &reader->ignored},
    };
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (equal(key, places[i].key)) {
            bool is_known = take_name(reader, places[i].space, value, places[i].target);
            reader->file = equal(key, "fl") ? reader->function_file : reader->file;
            return is_known;
        }
    }
    if (equal(key, "fn") || equal(key, "cfn") || equal(key, "jfn") || equal(key, "frfn"))
        return read_function_line(reader, key, value);
    if (!equal(key, "calls"))
        return true;
    reader->is_call_next = true;
    value = skip_spaces(value);
    return reader->callee.row != NO_ROW && take_number(&value, &reader->calls);
}

// "D1 cache: 32768 B, 64 B, 8-way associative" becomes "D1 32768,8,64".
static void read_description(struct reader *reader, const char *text)
{
    struct interner *texts = &reader->merger->texts;
    const char *trigger = after_prefix(text, "Trigger: ");
    if (trigger)
        reader->part.phase_name = intern_text(texts, equal(trigger, "Program termination") ? "" : trigger);
    const char *rest = strlen(text) > 2 ? after_prefix(text + 2, " cache:") : NULL;
    uint64_t numbers[3] = {0, 0, 1};
    for (size_t i = 0; rest && i < COUNT_OF(numbers); i++) {
        rest += strcspn(rest, "0123456789");
        take_number(&rest, &numbers[i]);
    }
    if (numbers[0] && !reader->has_costs && strlen(reader->cache_model) < 200)
        reader->cache_model =
            intern_format(texts, "%s%s%.2s %lu,%lu,%lu", reader->cache_model, reader->cache_model[0] ? "; " : "", text,
                          numbers[0], numbers[2], numbers[1]);
}

static bool read_position_names(struct reader *reader, char *names)
{
    reader->position_count = 0;
    reader->line_position = MAX_POSITIONS;
    for (char *name; (name = strsep(&names, " \t"));) {
        if (equal(name, "line"))
            reader->line_position = reader->position_count;
        reader->position_count += *name != '\0';
    }
    return reader->position_count && reader->position_count <= MAX_POSITIONS;
}

// KEY: VALUE
static bool read_header(struct reader *reader, const char *key, char *value)
{
    struct merger *merger = reader->merger;
    value += strspn(value, " \t");
    if (equal(key, "events"))
        return merger_map_events(merger, value, &reader->events);
    if (equal(key, "positions"))
        return read_position_names(reader, value);
    if (equal(key, "desc"))
        read_description(reader, value);
    else if (equal(key, "cmd"))
        merger->rank->command = merger_text(merger, value);
    else if (equal(key, "pid"))
        merger->rank->pid = strtol(value, NULL, 10);
    else if (equal(key, "thread"))
        reader->part.thread = strtol(value, NULL, 10);
    else if (equal(key, "part"))
        reader->part.phase = max_u64(strtoul(value, NULL, 10), 1) - 1;
    // Valgrind's tools end with the sums, and other writers need not. With no cache to describe, Cachegrind starts at
    // the command.
    reader->needs_totals |= equal(key, "desc") || (equal(key, "creator") && after_prefix(value, "callgrind-")) ||
                            (equal(key, "cmd") && !reader->has_header);
    reader->has_header = true;
    if (equal(key, "totals") || (equal(key, "summary") && reader->has_costs && !merger->rank->pid))
        reader->has_totals = true;
    else if (equal(key, "part"))
        reader->has_totals = false;
    return true;
}

static bool read_line(struct reader *reader, char *line)
{
    if (!line[0] || line[0] == '#')
        return true;
    if (strchr("0123456789+-*", line[0]))
        return read_costs(reader, line);
    size_t length = strspn(line, "abcdefghijklmnopqrstuvwxyz");
    char separator = line[length];
    line[length] = '\0';
    if (separator == '=')
        return read_assignment(reader, line, line + length + 1);
    return separator == ':' && read_header(reader, line, line + length + 1);
}

// Returns what is wrong, or NULL.
static const char *read_lines(struct reader *reader, char *text, size_t size)
{
    size_t number = 0;
    bool has_zeros = strlen(text) < size; // as a host's crash leaves
    for (char *rest = text + byte_order_mark_size(text); rest;) {
        char *line = strsep(&rest, "\n");
        trim_blanks(line);
        number++;
        if (!rest && has_zeros)
            return intern_format(&reader->merger->texts, "is damaged at line %zu", number);
        // A last line with no newline may have lost digits, unless it holds the sums.
        if (!rest && reader->needs_totals && !after_prefix(line, "totals:") && !after_prefix(line, "summary:"))
            break;
        if (strlen(line) > MAX_LINE_SIZE || !read_line(reader, line))
            return intern_format(&reader->merger->texts, "is damaged at line %zu", number);
    }
    bool is_cut = (reader->needs_totals && !reader->has_totals) || !reader->events.count;
    return is_cut ? intern_format(&reader->merger->texts, "is cut short at line %zu", number) : NULL;
}

void read_callgrind_file(struct merger *merger, const char *path)
{
    const char *none = merger_text(merger, "");
    struct reader reader = {.merger = merger,
                            .part.phase_name = none,
                            .position_count = 1,
                            .object = none,
                            .function_file = none,
                            .file = none,
                            .function.row = NO_ROW,
                            .callee.row = NO_ROW,
                            .cache_model = none};
    size_t size = 0;
    char *text = read_file(path, SIZE_MAX, &size);
    if (text && size) {
        const char *problem = read_lines(&reader, text, size);
        if (problem)
            merger_note_damage(merger, path, problem);
        note_file_end(merger, !problem);
        merger->rank->has_counts |= !problem;
        merger->rank->cache_model = reader.cache_model;
        merger->tool = VALGRIND_TOOL;
    } else {
        merger_note_damage(merger, path, text ? "is empty" : "cannot be read");
    }
    free(text);
    for (size_t space = 0; space < NAME_SPACES; space++)
        map_clear(&reader.names[space]);
}
