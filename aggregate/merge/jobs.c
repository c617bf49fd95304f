// Takes a rank's files through their readers, a job at a time.
#include "aggregate/merge/jobs.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "aggregate/merge/readers.h"
#include "common/formats/record.h"
#include "common/run_directory/others.h"

// A full disk may have left the record empty.
static void read_unchecked(struct merger *merger, struct places *places, const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && status.st_size)
        read_record(merger, places, path, true);
    merger->rank->state = RANK_UNCHECKED;
}

struct others {
    struct merger *merger;
    struct interner helpers;
    number_list runs; // of each helper
    const char *unwatched, *wrapper;
};

static void take_other(enum other_kind kind, const char *text, void *context)
{
    struct others *others = context;
    if (kind == OTHER_HELPER) {
        size_t number = intern(&others->helpers, text, strlen(text));
        if (number == others->runs.count)
            *VECTOR_PUSH(&others->runs) = 0;
        others->runs.items[number]++;
    } else if (kind == OTHER_LOST) {
        merger_add_property(others->merger, PROPERTY_LOSS_PREFIX "process", text);
    } else if (kind == OTHER_UNWATCHED && !others->unwatched) {
        others->unwatched = merger_text(others->merger, text);
    } else if (kind == OTHER_WRAPPER) {
        others->wrapper = intern_format(&others->merger->texts, "%s started no program of yours", text);
    }
}

// It comes after the records, which tell whether a program of the user's has run.
static void read_others(struct merger *merger, const char *path)
{
    struct others others = {.merger = merger};
    others_read(path, take_other, &others);
    for (size_t i = 0; i < others.runs.count; i++)
        merger_add_property(
            merger, intern_format(&merger->texts, PROPERTY_HELPER_PREFIX "%s", interned_text(&others.helpers, i)),
            intern_format(&merger->texts, "%lu", others.runs.items[i]));
    bool has_checked_program = merger->has_seen_program || (merger->has_jobs && !merger->job);
    const char *why_not = others.unwatched ? others.unwatched : others.wrapper;
    if (has_checked_program && others.unwatched)
        merger_add_property(merger, PROPERTY_OFF_PREFIX "process", others.unwatched);
    else if (!has_checked_program && why_not)
        merger_add_property(merger, PROPERTY_LOSS_PREFIX "program",
                            intern_format(&merger->texts, "only a wrapper was checked: %s", why_not));
    free(others.runs.items);
    interner_clear(&others.helpers);
}

void read_input(struct merger *merger, struct places *places, const struct input *input)
{
    if (input->kind == INPUT_CALLGRIND)
        read_callgrind_file(merger, input->path);
    else if (input->kind == INPUT_MEMCHECK_XML)
        read_memcheck_xml(merger, input->path);
    else if (input->kind == INPUT_OTHERS)
        read_others(merger, input->path);
    else if (input->kind != INPUT_UNCHECKED)
        read_record(merger, places, input->path, input->kind == INPUT_RECORD);
    else if (equal(merger->rank->state, RANK_MISSING))
        read_unchecked(merger, places, input->path);
}

// /ranks has one row for a rank number, and it goes to the job that has most to tell.
static int interest(const struct rank_row *rank, long job)
{
    if (!job && !rank->mpi_library[0])
        return 1; // the script that launched the jobs
    if (rank_failure_time(rank))
        return 5;
    return equal(rank->state, RANK_UNCHECKED) ? 2 : equal(rank->state, RANK_COMPLETE) ? 3 : 4;
}

void read_rank(struct merger *merger, struct places *places, const struct inputs *inputs, const struct input *first,
               const struct input *end)
{
    struct rank_row *rank = merger->rank;
    const struct rank_row blank = *rank;
    struct rank_row best = blank;
    int best_interest = 0;
    bool has_counts = false;
    size_t number = merger->first_rank + rank->rank;
    for (const struct input_job *job = inputs->jobs.items; job < inputs->jobs.items + inputs->jobs.count; job++) {
        if (number >= job->size)
            continue;
        *rank = blank;
        merger->job = job->number;
        merger->has_seen_program = false;
        for (; first < end && first->job == job->number; first++)
            read_input(merger, places, first);
        if (equal(rank->state, RANK_MISSING) && input_job_lacks(job, number))
            rank->state = RANK_UNCHECKED;
        rank->complete = equal(rank->state, RANK_COMPLETE);
        has_counts |= rank->has_counts;
        if (merger->has_jobs)
            *VECTOR_PUSH(&merger->jobs) = (struct job_row){job->number, rank->rank, merger_text(merger, job->command),
                                                           rank->state, rank_failure_time(rank) != 0};
        if (interest(rank, job->number) > best_interest) {
            best_interest = interest(rank, job->number);
            best = *rank;
        }
    }
    *rank = best;
    rank->has_counts = has_counts;
}
