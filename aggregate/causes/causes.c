// Groups findings into causes, orders those, and applies the filter.
#include "aggregate/causes/causes.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "aggregate/causes/place.h"
#include "aggregate/support/text.h"
#include "common/formats/finding_kind.h"

// A run's causes over all its ranks, which are found once.
struct cause_index {
    struct cause *causes; // by number
    size_t count;
    size_t *of_row; // an index of `causes` for each row of LEDGER_FINDINGS
};

static const char *family_of(const struct finding_row *row)
{
    bool is_use =
        equal(row->kind, finding_kind_name(FINDING_UNINIT_VALUE)) ||
        (equal(row->kind, finding_kind_name(FINDING_SYSCALL_PARAM)) && strstr(row->headline, "uninitialised"));
    return is_use ? finding_kind_name(FINDING_UNINIT_CONDITION) : row->kind;
}

// Damage and mismatches leave undefined values behind them, and any of these may end in a deadlock or a leak.
static unsigned distance_from_root(const char *family)
{
    static const char *const patterns[] = {
        "@(InvalidWrite|MpiBufferOver*|MpiBufferType|Mpi*Mismatch)",
        "@(Mismatched*|InvalidFree|MpiInvalidArgument|MpiPendingAccess|Overlap)",
        "!(*Uninit*|MpiDeadlock|MpiUnmatchedMessage|*Leak*|FdNotClosed)",
        "@(MpiDeadlock|MpiUnmatchedMessage)",
        "*Uninit*",
        "Leak_DefinitelyLost",
    };
    unsigned distance = 0;
    while (distance < COUNT_OF(patterns) && fnmatch(patterns[distance], family, FNM_EXTMATCH) != 0)
        distance++;
    return distance;
}

static const char *line_at_place(struct run *run, const struct finding_row *row, size_t place)
{
    if (row->own_frame != (int64_t)place)
        return "";
    const char *text = row->excerpt;
    for (int64_t line = row->excerpt_line; *text && line < run->frames[row->first_frame + place].line; line++) {
        text += strcspn(text, "\n");
        text += *text == '\n';
    }
    return intern_format(&run->texts, "%.*s", (int)strcspn(text, "\n"), text);
}

static struct cause describe(struct run *run, const struct finding_row *row)
{
    static const struct frame_row nowhere = {.function = "", .file = "", .object = ""};
    const struct frame_row *frames = run->frames + row->first_frame;
    size_t place = place_in_stack(frames, row->frame_count);
    size_t innermost = 0;
    while (innermost < place && (is_runtime_frame(&frames[innermost]) || !frames[innermost].object[0]))
        innermost++;
    return (struct cause){.kind = row->kind,
                          .family = family_of(row),
                          .place = row->frame_count ? &frames[place] : &nowhere,
                          .source_line = line_at_place(run, row, place),
                          .library = row->frame_count ? base_name(frames[innermost].object) : ""};
}

// A line is one place, whichever template instances or objects hold it.
static size_t cause_key(struct run *run, struct interner *keys, const struct cause *cause)
{
    const struct frame_row *place = cause->place;
    uint64_t key[] = {(uintptr_t)intern_text(&run->texts, cause->family),
                      (uintptr_t)intern_text(&run->texts, place->line ? place->file : place->object),
                      place->line ? (uint64_t)place->line : place->offset};
    return intern(keys, key, sizeof key);
}

static void number_causes(struct run *run, struct cause_index *index, size_t row_count)
{
    enum { FARTHEST = 16 };
    uint64_t *weights = run_allocate(run, index->count, sizeof *weights);
    for (size_t i = 0; i < index->count; i++)
        weights[i] = (uint64_t)FARTHEST * (1 + index->causes[i].is_error) - distance_from_root(index->causes[i].family);
    const size_t *order = run_ranking(run, weights, index->count, &(size_t){0});
    struct cause *ordered = run_allocate(run, index->count, sizeof *ordered);
    for (size_t i = 0; i < index->count; i++) {
        index->causes[order[i]].number = i + 1;
        ordered[i] = index->causes[order[i]];
    }
    for (size_t row = 0; row < row_count; row++)
        index->of_row[row] = index->causes[index->of_row[row]].number - 1;
    index->causes = ordered;
}

static const struct cause_index *index_of(struct run *run)
{
    if (run->cause_index)
        return run->cause_index;
    size_t row_count = 0;
    const struct finding_row *rows = run_rows(run, LEDGER_FINDINGS, &row_count);
    struct cause_index *index = run->cause_index = run_allocate(run, 1, sizeof *index);
    index->causes = run_allocate(run, row_count, sizeof *index->causes);
    index->of_row = run_allocate(run, row_count, sizeof *index->of_row);
    struct interner keys = {0};
    for (size_t row = 0; row < row_count; row++) {
        struct cause described = describe(run, &rows[row]);
        size_t found = index->of_row[row] = cause_key(run, &keys, &described);
        if (found == index->count)
            index->causes[index->count++] = described;
        index->causes[found].is_error |= equal(rows[row].severity, "error");
    }
    interner_clear(&keys);
    number_causes(run, index, row_count);
    return index;
}

const struct cause *run_all_causes(struct run *run, size_t *count)
{
    *count = index_of(run)->count;
    return index_of(run)->causes;
}

void run_excuse_cause(struct run *run, size_t number)
{
    index_of(run)->causes[number - 1].is_known = true;
}

// ---- The filter

// `patterns` lie between commas. Each may leave out what follows a dot, as in libhdf5 for libhdf5.so.103.
static bool fits_any(const char *patterns, const char *name)
{
    char *copy = xstrdup(patterns);
    bool fits = false;
    for (char *rest = copy, *pattern; !fits && (pattern = strsep(&rest, ","));) {
        char *with_ending = xasprintf("%s.*", pattern);
        fits = fnmatch(pattern, name, FNM_CASEFOLD) == 0 || fnmatch(with_ending, name, FNM_CASEFOLD) == 0;
        free(with_ending);
    }
    free(copy);
    return fits;
}

// Any library between the fault and its place counts, the runtime's too. The place's own does if the fault lies there.
static bool passes_through(struct run *run, const struct finding_row *row, const char *libraries)
{
    const struct frame_row *frames = run->frames + row->first_frame;
    for (size_t i = 0, place = place_in_stack(frames, row->frame_count); i < place; i++)
        if (fits_any(libraries, base_name(frames[i].object)))
            return true;
    return fits_any(libraries, describe(run, row).library);
}

bool run_filter_keeps(struct run *run, size_t row)
{
    const struct finding_filter *filter = &run->filter;
    const struct finding_row *finding = (const struct finding_row *)run_rows(run, LEDGER_FINDINGS, &(size_t){0}) + row;
    return (!filter->kinds || fits_any(filter->kinds, finding->kind) || fits_any(filter->kinds, family_of(finding))) &&
           (!filter->severity || equal(filter->severity, finding->severity)) &&
           (!filter->libraries || passes_through(run, finding, filter->libraries)) &&
           (!filter->cause || index_of(run)->of_row[row] + 1 == filter->cause);
}

static bool is_some_kind(const char *pattern)
{
    for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++)
        if (fits_any(pattern, finding_kind_name(kind)))
            return true;
    return false;
}

bool finding_filter_check(const struct finding_filter *filter, char **error)
{
    if (filter->severity && !equal(filter->severity, "error") && !equal(filter->severity, "warning"))
        return fail(error, "--severity is error or warning, not '%s'", filter->severity);
    char *copy = filter->kinds ? xstrdup(filter->kinds) : NULL;
    bool is_valid = true;
    for (char *rest = copy, *pattern; is_valid && (pattern = strsep(&rest, ","));)
        is_valid = is_some_kind(pattern) ||
                   fail(error, "no kind of finding is named '%s'; try InvalidWrite, 'Leak*' or 'Mpi*'", pattern);
    free(copy);
    return is_valid;
}

// ---- The chosen causes

// `last_cause` has, for each rank, the number of the last cause that took it.
static void sum_findings(struct run *run, struct cause *cause, const struct finding_view *findings, size_t *last_cause)
{
    size_t most_ranks = 0;
    for (size_t i = 0; i < cause->finding_count; i++)
        most_ranks += findings[cause->findings[i]].ranks.count;
    cause->ranks.items = run_allocate(run, min_u64(most_ranks, run->rank_count), sizeof(uint64_t));
    // Errors come first.
    cause->kind = findings[cause->findings[0]].row->kind;
    cause->is_error = findings[cause->findings[0]].is_error;
    for (size_t i = 0; i < cause->finding_count; i++) {
        const struct finding_view *finding = &findings[cause->findings[i]];
        cause->count += finding->count;
        cause->leaked_bytes += finding->leaked_bytes;
        cause->leaked_blocks += finding->leaked_blocks;
        for (size_t rank = 0; rank < finding->ranks.count; rank++)
            last_cause[finding->ranks.items[rank]] = cause->number;
    }
    for (size_t rank = 0; rank < run->rank_count; rank++)
        if (last_cause[rank] == cause->number)
            cause->ranks.items[cause->ranks.count++] = rank;
}

struct causes run_causes(struct run *run)
{
    const struct cause_index *index = index_of(run);
    const struct finding_row *rows = run_rows(run, LEDGER_FINDINGS, &(size_t){0});
    struct causes causes = {0};
    causes.findings = run_findings(run, &causes.finding_count);
    number_list *members = run_allocate(run, index->count, sizeof *members);
    for (size_t i = 0; i < causes.finding_count; i++)
        *VECTOR_PUSH(&members[index->of_row[causes.findings[i].row - rows]]) = i;

    struct cause *chosen = run_allocate(run, index->count, sizeof *chosen);
    uint64_t *weights = run_allocate(run, index->count, sizeof *weights);
    size_t *last_cause = run_allocate(run, run->rank_count, sizeof *last_cause);
    for (size_t i = 0; i < index->count; i++) {
        if (!members[i].count)
            continue;
        chosen[i] = index->causes[i];
        chosen[i].source_line = run->omitted.source ? "" : chosen[i].source_line;
        chosen[i].finding_count = members[i].count;
        chosen[i].findings = memcpy(run_allocate(run, members[i].count, sizeof(size_t)), members[i].items,
                                    members[i].count * sizeof(size_t));
        free(members[i].items);
        sum_findings(run, &chosen[i], causes.findings, last_cause);
        weights[i] = 1 + chosen[i].is_error + 2 * !chosen[i].is_known;
    }
    const size_t *order = run_ranking(run, weights, index->count, &causes.count);
    struct cause *ordered = run_allocate(run, causes.count, sizeof *ordered);
    for (size_t i = 0; i < causes.count; i++)
        ordered[i] = chosen[order[i]];
    causes.items = ordered;
    return causes;
}
