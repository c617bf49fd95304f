// Reads, writes and matches baselines.
#include "aggregate/causes/baseline.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "aggregate/causes/place.h"
#include "aggregate/export/formats.h"
#include "aggregate/support/text.h"
#include "common/formats/finding_kind.h"
#include "common/formats/line_reader.h"

#define UNKNOWN "?"

// As it reads back from a line of text: one space for each run of blanks, and no bar but in the last field.
static const char *as_field(struct interner *texts, const char *text, bool is_last)
{
    struct text plain, escaped;
    text_open(&plain);
    for (bool is_first = true, follows_blank = false; *text;) {
        const char *start = text;
        uint32_t character = next_character(&text);
        bool is_blank = character <= ' ' || character == 0xa0;
        if (!is_blank && follows_blank && !is_first)
            fputc(' ', plain.stream);
        if (!is_blank)
            fwrite(character == '|' && !is_last ? "!" : start, 1, text - start, plain.stream);
        is_first &= is_blank;
        follows_blank = is_blank;
    }
    put_escaped(text_open(&escaped), text_close(&plain), ESCAPE_LINE);
    const char *kept = intern_text(texts, *text_close(&escaped) ? escaped.bytes : UNKNOWN);
    free(plain.bytes);
    free(escaped.bytes);
    return kept;
}

// Compilers number the copies that they make of a function, as in "fill.constprop.0" and "fill() [clone .cold]".
static const char *lasting_name(struct interner *texts, const struct frame_row *frame)
{
    // A script's frames are in no object, and have dots in their names.
    if (frame->line && !frame->object[0])
        return frame->function;
    const char *name = frame_has_name(frame) ? folded_name(texts, frame->function) : "";
    const char *clone = strstr(name, " [clone");
    return intern_format(texts, "%.*s", (int)(clone ? (size_t)(clone - name) : strcspn(name, ".")), name);
}

struct baseline_entry baseline_entry_of(struct interner *texts, const struct cause *cause)
{
    const struct frame_row *place = cause->place;
    const char *hint = place->line ? intern_format(texts, "(line %ld)", place->line)
                                   : intern_format(texts, "(offset 0x%lx)", place->offset);
    struct baseline_entry entry = {
        .fields = {
            cause->is_error ? "error" : "warning",
            cause->family,
            place->line ? base_name(place->file) : unversioned_name(texts, place->object),
            lasting_name(texts, place),
            cause->source_line[strspn(cause->source_line, " \t")] ? cause->source_line : hint,
        }};
    for (int field = 0; field < ENTRY_FIELDS; field++)
        entry.fields[field] = as_field(texts, entry.fields[field], field == ENTRY_SOURCE);
    return entry;
}

const char *baseline_entry_text(struct interner *texts, const struct baseline_entry *entry)
{
    const char *const *fields = entry->fields;
    return intern_format(texts, "%s | %s | %s | %s | %s", fields[ENTRY_SEVERITY], fields[ENTRY_KIND],
                         fields[ENTRY_HOME], fields[ENTRY_FUNCTION], fields[ENTRY_SOURCE]);
}

void baseline_add_run(struct baseline *baseline, struct run *run)
{
    struct causes causes = run_causes(run);
    // A deadlock ends the job, so no run with one can pass.
    for (const struct cause *cause = causes.items; cause < causes.items + causes.count; cause++)
        if (!equal(cause->kind, finding_kind_name(FINDING_MPI_DEADLOCK)))
            *VECTOR_PUSH(&baseline->entries) = baseline_entry_of(&baseline->texts, cause);
}

void baseline_free(struct baseline *baseline)
{
    free(baseline->entries.items);
    interner_clear(&baseline->texts);
    *baseline = (struct baseline){0};
}

// ---- Files

static int compare_texts(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

void write_baseline(struct run *run, size_t event, FILE *stream)
{
    (void)event;
    struct baseline baseline = {0};
    baseline_add_run(&baseline, run);
    const char **lines = (const char **)run_allocate(run, baseline.entries.count, sizeof *lines);
    for (size_t i = 0; i < baseline.entries.count; i++)
        lines[i] = baseline_entry_text(&baseline.texts, &baseline.entries.items[i]);
    qsort((void *)lines, baseline.entries.count, sizeof *lines, compare_texts);
    fputs("# Known causes, for mpigrind --baseline. Each line excuses one.\n"
          "# severity | kind | file or library | function | source line\n",
          stream);
    for (size_t i = 0; i < baseline.entries.count; i++)
        fprintf(stream, "%s\n", lines[i]);
    baseline_free(&baseline);
}

static char *read_entry(struct baseline *baseline, const struct line_reader *reader, char *line)
{
    struct baseline_entry entry = {0};
    for (int field = 0; field < ENTRY_FIELDS; field++) {
        if (!line)
            return line_reader_error(reader, "an entry is 'severity | kind | file | function | source line', as "
                                             "mpigrind export --format=baseline writes it");
        bool is_last = field == ENTRY_SOURCE;
        entry.fields[field] = as_field(&baseline->texts, is_last ? line : strsep(&line, "|"), is_last);
    }
    const char *severity = entry.fields[ENTRY_SEVERITY];
    if (!equal(severity, "error") && !equal(severity, "warning"))
        return line_reader_error(reader, "an entry starts with error or warning, not '%.60s'", severity);
    *VECTOR_PUSH(&baseline->entries) = entry;
    return NULL;
}

bool baseline_read_text(struct baseline *baseline, const char *path, char **error)
{
    struct line_reader reader;
    char *problem = line_reader_open(&reader, path, "baseline");
    for (char *line; !problem && (line = line_reader_next(&reader));)
        problem = read_entry(baseline, &reader, line);
    line_reader_close(&reader);
    if (problem)
        *error = problem;
    return !problem;
}

bool baseline_load(struct baseline *baseline, const char *path, char **error)
{
    baseline->path = intern_text(&baseline->texts, path);
    struct stat status;
    bool is_run =
        stat(path, &status) == 0 && (S_ISDIR(status.st_mode) || (S_ISREG(status.st_mode) && is_hdf5_file(path)));
    if (!is_run)
        return baseline_read_text(baseline, path, error);
    struct run run;
    if (!run_open_or_merge(&run, path, error))
        return false;
    baseline_add_run(baseline, &run);
    return run_close(&run, error);
}

// ---- Matching

// From the strictest. The last two count the causes in a function, where one side has no source to compare.
enum pass { SAME_IN_ALL, FUNCTION_RENAMED, ENTRY_LACKS_SOURCE, CAUSE_LACKS_SOURCE, PASS_COUNT };

static bool has_source(const struct baseline_entry *entry)
{
    return fnmatch("[(]@(line |offset 0x)+([0-9a-f])[)]", entry->fields[ENTRY_SOURCE], FNM_EXTMATCH) != 0;
}

// Equal for a cause and an entry that match in that pass, or NULL for one that takes no part in it. It has no spaces,
// so reformatting a line changes nothing.
static char *match_key(const struct baseline_entry *entry, bool is_cause, enum pass pass)
{
    bool must_lack_source = pass == (is_cause ? CAUSE_LACKS_SOURCE : ENTRY_LACKS_SOURCE);
    if (pass == FUNCTION_RENAMED ? !has_source(entry) : must_lack_source && has_source(entry))
        return NULL;
    char *key = xasprintf("%s|%s|%s|%s", entry->fields[ENTRY_KIND], entry->fields[ENTRY_HOME],
                          pass == FUNCTION_RENAMED ? "" : entry->fields[ENTRY_FUNCTION],
                          pass > FUNCTION_RENAMED ? "" : entry->fields[ENTRY_SOURCE]);
    char *end = key;
    for (const char *next = key; *next; next++)
        if (*next != ' ')
            *end++ = *next;
    *end = '\0';
    return key;
}

// 0 for no key.
static size_t key_number(struct interner *keys, const struct baseline_entry *entry, bool is_cause, enum pass pass)
{
    char *key = match_key(entry, is_cause, pass);
    size_t number = key ? 1 + intern(keys, key, strlen(key)) : 0;
    free(key);
    return number;
}

// An error's entry excuses a warning too, but not the other way round. Causes come with the errors first.
static void match_once(struct baseline *baseline, struct run *run, const struct baseline_entry *wanted, enum pass pass)
{
    size_t count = 0;
    const struct cause *causes = run_all_causes(run, &count);
    struct baseline_entry *entries = baseline->entries.items;
    struct interner keys = {0};
    // Chains of 1 + the unused entries: two for each key, of warnings and of errors.
    size_t(*first)[2] = run_allocate(run, 1 + baseline->entries.count + count, sizeof *first);
    size_t *next = run_allocate(run, baseline->entries.count, sizeof *next);
    for (size_t i = baseline->entries.count; i-- > 0;) {
        size_t key = entries[i].is_used ? 0 : key_number(&keys, &entries[i], false, pass);
        size_t *head = &first[key][equal(entries[i].fields[ENTRY_SEVERITY], "error")];
        next[i] = *head;
        *head = key ? i + 1 : 0;
    }
    for (size_t i = 0; i < count; i++) {
        if (causes[i].is_known || equal(causes[i].kind, finding_kind_name(FINDING_MPI_DEADLOCK)))
            continue;
        size_t *heads = first[key_number(&keys, &wanted[i], true, pass)];
        size_t *head = &heads[causes[i].is_error || !heads[false]];
        if (*head) {
            entries[*head - 1].is_used = true;
            *head = next[*head - 1];
            run_excuse_cause(run, causes[i].number);
        }
    }
    interner_clear(&keys);
}

void baseline_apply(struct baseline *baseline, struct run *run)
{
    size_t count = 0;
    const struct cause *causes = run_all_causes(run, &count);
    struct baseline_entry *wanted = run_allocate(run, count, sizeof *wanted);
    for (size_t i = 0; i < count; i++)
        wanted[i] = baseline_entry_of(&run->texts, &causes[i]);
    for (enum pass pass = 0; pass < PASS_COUNT; pass++)
        match_once(baseline, run, wanted, pass);
    run->baseline = baseline;
}
