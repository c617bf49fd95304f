// Losses are worked out from the ranks' states and properties, so that any stored run has them.
#include "aggregate/query/losses.h"

#include <stdlib.h>

#include "aggregate/support/rank_groups.h"
#include "aggregate/support/text.h"
#include "common/formats/finding_kind.h"
#include "common/formats/record.h"

enum { MAX_RANK_RUNS = 8 };

typedef VECTOR(const char *) line_list;

const char *job_suffix(struct run *run, int64_t job)
{
    return job ? intern_format(&run->texts, " of job %ld", job) : "";
}

// A run with no job below it is one job, number 0.
static const struct job_row *job_rows(struct run *run, size_t *count)
{
    *count = run->job_count ? run->job_count : run->rank_count;
    if (run->job_count)
        return run->jobs;
    struct job_row *rows = run_allocate(run, run->rank_count, sizeof *rows);
    for (size_t i = 0; i < run->rank_count; i++)
        rows[i] = (struct job_row){0, (int64_t)i, "", run->ranks[i].state, rank_failure_time(&run->ranks[i]) != 0};
    return rows;
}

// The ranks that a launcher kills when one has failed, or that are ended in a deadlock, are no further loss. Nor is a
// serial program that a signal ended in good order.
static bool is_cut_short(const struct run *run, const struct job_row *row, const struct map *failed_jobs)
{
    bool has_serial_end = run->rank_count == 1 && !run->job_count && run->ranks[0].end_ns;
    return equal(row->state, RANK_INCOMPLETE) && !map_get(failed_jobs, row->job + 1) && !has_serial_end;
}

static void add_lost_ranks(struct run *run, line_list *lines)
{
    size_t count = 0;
    const struct job_row *rows = job_rows(run, &count);
    struct map failed_jobs = {0}, started_jobs = {0};
    for (const struct job_row *row = rows; row < rows + count; row++) {
        if (row->failed)
            map_put(&failed_jobs, row->job + 1, true);
        if (!equal(row->state, RANK_MISSING))
            map_put(&started_jobs, row->job + 1, true);
    }
    size_t finding_count = 0;
    const struct finding_row *findings = run_rows(run, LEDGER_FINDINGS, &finding_count);
    for (size_t i = 0; i < finding_count; i++)
        if (equal(findings[i].kind, finding_kind_name(FINDING_MPI_DEADLOCK)) && findings[i].job >= 0)
            map_put(&failed_jobs, findings[i].job + 1, true);
    struct rank_groups groups = {0};
    for (const struct job_row *row = rows; row < rows + count; row++) {
        bool is_missing = equal(row->state, RANK_MISSING);
        if (!run->is_chosen[row->rank] || !(is_missing || is_cut_short(run, row, &failed_jobs)))
            continue;
        const char *text = intern_format(&run->texts, "%s %s", job_suffix(run, row->job),
                                         is_missing ? "left no record" : "did not run to the end");
        if (!row->job || map_get(&started_jobs, row->job + 1))
            join_group(&groups, text, text, row->rank);
        else if (row->rank == 0)
            *VECTOR_PUSH(lines) = intern_format(&run->texts, "job %ld left no record (%s)", row->job, row->command);
    }
    for (const struct rank_group *group = groups.groups.items; group < groups.groups.items + groups.groups.count;
         group++)
        *VECTOR_PUSH(lines) =
            intern_format(&run->texts, "%s%s", rank_set_text(&run->texts, &group->ranks, MAX_RANK_RUNS), group->text);
    rank_groups_free(&groups);
    map_clear(&failed_jobs);
    map_clear(&started_jobs);
}

static void add_noted_losses(struct run *run, line_list *lines)
{
    struct rank_groups groups = {0};
    for (const struct property_row *row = run->properties; row < run->properties + run->property_count; row++) {
        if (run->is_chosen[row->rank] && after_prefix(row->key, PROPERTY_LOSS_PREFIX))
            join_group(&groups, row->key, row->value, row->rank);
        else if (run->is_chosen[row->rank] && equal(row->key, PROPERTY_DAMAGE))
            join_group(&groups, row->key, "a record is damaged or cut short", row->rank);
    }
    for (const struct rank_group *group = groups.groups.items; group < groups.groups.items + groups.groups.count;
         group++)
        *VECTOR_PUSH(lines) = intern_format(&run->texts, "on %s, %s",
                                            rank_set_text(&run->texts, &group->ranks, MAX_RANK_RUNS), group->text);
    rank_groups_free(&groups);
}

const char **run_losses(struct run *run, size_t *count)
{
    line_list lines = {0};
    if (run->storage_failure)
        *VECTOR_PUSH(&lines) = intern_format(&run->texts, "the results could not be stored (%s)", run->storage_failure);
    add_lost_ranks(run, &lines);
    add_noted_losses(run, &lines);
    const char **kept = (const char **)run_allocate(run, lines.count, sizeof *kept);
    for (size_t i = 0; i < lines.count; i++)
        kept[i] = lines.items[i];
    *count = lines.count;
    free((void *)lines.items);
    return kept;
}
