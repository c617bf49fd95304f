// Makes one finding of all that have the same job, kind, severity, source lines and wording, whatever their ranks,
// addresses and sizes.
#include <ctype.h>
#include <stdlib.h>

#include "aggregate/causes/place.h"
#include "aggregate/merge/merger.h"
#include "aggregate/support/files.h"
#include "aggregate/support/text.h"

enum { EXCERPT_MARGIN = 2, EXCERPT_LINE_LIMIT = 300 };

static size_t depth_to_main(const frame_list *stack)
{
    for (size_t depth = stack->count; depth > 0; depth--)
        if (equal(stack->items[depth - 1].function, "main"))
            return depth;
    return stack->count;
}

void merger_keep_stack(struct merger *merger, const frame_list *stack, uint64_t *first_frame, uint64_t *frame_count)
{
    *first_frame = merger->frames.count;
    *frame_count = depth_to_main(stack);
    for (size_t i = 0; i < *frame_count; i++)
        *VECTOR_PUSH(&merger->frames) = stack->items[i];
}

// The part of a headline that tells findings at one stack apart.
static const char *wording(struct merger *merger, const struct finding_report *report)
{
    if (after_prefix(report->kind, "Leak_") || equal(report->kind, finding_kind_name(FINDING_MPI_DEADLOCK)))
        return NULL;
    if (equal(report->kind, finding_kind_name(FINDING_INVALID_READ)) ||
        equal(report->kind, finding_kind_name(FINDING_INVALID_WRITE)))
        return merger_text(merger, report->headline);
    char *words = xstrdup(report->headline);
    size_t length = 0;
    for (const char *next = report->headline; *next;) {
        if (isdigit((unsigned char)*next))
            next += strspn(next, "0123456789abcdefABCDEFx,");
        else
            words[length++] = *next++;
    }
    words[length] = '\0';
    const char *kept = merger_text(merger, words);
    free(words);
    return kept;
}

static size_t finding_number(struct merger *merger, const struct finding_report *report)
{
    number_list key = {0};
    *VECTOR_PUSH(&key) = (uintptr_t)merger_text(merger, report->kind);
    *VECTOR_PUSH(&key) = (uintptr_t)wording(merger, report);
    *VECTOR_PUSH(&key) = report->severity;
    *VECTOR_PUSH(&key) = report->job;
    for (size_t i = 0, depth = depth_to_main(&report->stack); i < depth; i++) {
        const struct frame_row *frame = &report->stack.items[i];
        *VECTOR_PUSH(&key) = (uintptr_t)frame->function;
        *VECTOR_PUSH(&key) = (uintptr_t)(frame->line ? frame->file : frame->object);
        *VECTOR_PUSH(&key) = frame->line ? (uint64_t)frame->line : frame->offset;
    }
    size_t number = intern(&merger->finding_keys, key.items, key.count * sizeof *key.items);
    free(key.items);
    return number;
}

// The place, or else the innermost frame with a line.
static int64_t own_frame(const struct frame_row *frames, size_t count)
{
    size_t place = place_in_stack(frames, count);
    if (count && frames[place].line)
        return (int64_t)place;
    for (size_t i = 0; i < count; i++)
        if (frames[i].line)
            return (int64_t)i;
    return NO_ROW;
}

static uint64_t excerpt_key(struct merger *merger, const struct frame_row *frame)
{
    uint64_t facts[] = {(uintptr_t)merger_text(merger, frame->object), (uintptr_t)merger_text(merger, frame->file),
                        frame->line};
    return hash_bytes(facts, sizeof facts);
}

void merger_lend_excerpt(struct merger *merger, const struct frame_row *frame, const struct finding_row *row)
{
    map_put(&merger->lent_excerpts, excerpt_key(merger, frame), (uintptr_t)row);
}

// The lines are stored now, because the source may have changed or be elsewhere when the report is read.
static void take_excerpt(struct merger *merger, const struct frame_row *frame, uint64_t start_ns,
                         struct finding_row *row)
{
    const struct finding_row *lent = map_get_pointer(&merger->lent_excerpts, excerpt_key(merger, frame));
    if (lent) {
        row->excerpt = merger_text(merger, lent->excerpt);
        row->excerpt_line = lent->excerpt_line;
        return;
    }
    // A script's frames are in no object.
    uint64_t built_ns = frame->object[0] ? map_get(&merger->object_times, (uintptr_t)frame->object) : start_ns;
    const struct source_file *source = frame->file[0] == '/' ? source_cache_get(&merger->sources, frame->file) : NULL;
    if (!source || source->modified_ns > built_ns || (uint64_t)frame->line > source->lines.count)
        return;
    row->excerpt_line = frame->line > EXCERPT_MARGIN ? frame->line - EXCERPT_MARGIN : 1;
    for (size_t line = row->excerpt_line; line <= min_u64(frame->line + EXCERPT_MARGIN, source->lines.count); line++)
        row->excerpt =
            intern_format(&merger->texts, "%s%.*s\n", row->excerpt, EXCERPT_LINE_LIMIT, source->lines.items[line - 1]);
}

size_t merger_finding_row(struct merger *merger, const struct finding_report *report, int64_t rank, uint64_t start_ns)
{
    size_t number = finding_number(merger, report);
    if (number < merger->ledgers[LEDGER_FINDINGS].keys.count)
        return number;
    struct finding_row row = {.kind = merger_text(merger, report->kind),
                              .severity = report->severity == SEVERITY_ERROR ? "error" : "warning",
                              .headline = merger_text(merger, report->headline),
                              .detail = merger_text(merger, report->detail),
                              .rank = rank,
                              .thread = report->thread,
                              .excerpt = "",
                              .job = report->job};
    merger_keep_stack(merger, &report->stack, &row.first_frame, &row.frame_count);
    row.own_frame = own_frame(report->stack.items, row.frame_count);
    if (row.own_frame != NO_ROW && !merger->omitted.source)
        take_excerpt(merger, &report->stack.items[row.own_frame], start_ns, &row);
    ledger_row(&merger->ledgers[LEDGER_FINDINGS], &row);
    for (size_t i = 0; i < report->related_count; i++) {
        struct related_row related = {.finding = number,
                                      .what = related_role_name(report->related[i].role),
                                      .rank = (int64_t)report->related[i].rank_plus_one - 1};
        merger_keep_stack(merger, &report->related[i].stack, &related.first_frame, &related.frame_count);
        *VECTOR_PUSH(&merger->related) = related;
    }
    return number;
}

void merger_add_finding(struct merger *merger, const struct finding_report *report)
{
    struct ledger *ledger = &merger->ledgers[LEDGER_FINDINGS];
    size_t entry = ledger_entry(ledger, merger_finding_row(merger, report, merger->rank->rank, merger->rank->start_ns));
    ledger_add(ledger, entry, COLUMN_COUNT, report->count);
    ledger_add(ledger, entry, COLUMN_BYTES, report->leaked_bytes);
    ledger_add(ledger, entry, COLUMN_BLOCKS, report->leaked_blocks);
    // Ranks that are blocked at one line still wait for different peers, which the detail's first line names.
    if (equal(report->kind, finding_kind_name(FINDING_MPI_DEADLOCK)))
        merger_add_property(merger, PROPERTY_BLOCKED,
                            intern_format(&merger->texts, "%.*s", (int)strcspn(report->detail, "\n"), report->detail));
}

void finding_report_free(struct finding_report *report)
{
    free(report->stack.items);
    for (size_t i = 0; i < MAX_RELATED; i++)
        free(report->related[i].stack.items);
    *report = (struct finding_report){0};
}
