// The merge and the summary at the end of a job.
#include <stdlib.h>
#include <unistd.h>

#include "aggregate/aggregate.h"
#include "aggregate/causes/baseline.h"
#include "aggregate/commands/named_files.h"
#include "aggregate/merge/tree.h"
#include "aggregate/merge/update.h"
#include "aggregate/report/report.h"
#include "common/run_directory/names.h"

static bool read_earlier_outcome(const char *directory, struct run_outcome *outcome)
{
    struct run run;
    char *error = NULL;
    bool is_read = run_open(&run, run_path(directory, RUN_FILE_NAME).text, &error);
    if (is_read) {
        *outcome = run_outcome(&run);
        is_read = run_close(&run, &error);
    }
    free(error);
    return is_read;
}

static bool is_worse(const struct run_outcome *now, const struct run_outcome *earlier)
{
    return now->findings > earlier->findings || now->losses > earlier->losses;
}

// *unstored is NULL, or says why the directory has no run.h5 with all of this.
static bool merge_and_open(const struct finish_request *request, struct run *run, char **unstored, char **error)
{
    struct inputs inputs = {.group_size = request->group_size,
                            .grouped_directory = request->is_spare_only ? NULL : request->directory,
                            .is_verbose = request->is_verbose};
    char *unreadable = NULL;
    inputs_add_spare(&inputs, request->spare);
    if (!request->is_spare_only)
        inputs_add(&inputs, request->directory, &unreadable);
    bool is_open = false;
    if (inputs_have_ranks(&inputs))
        is_open = run_open_merged(run, &inputs, request->world_size,
                                  request->is_spare_only ? request->spare : request->directory, !request->is_quiet,
                                  unstored, error);
    else if (request->is_spare_only)
        fail(error, "not fully checked: %s was removed or is full, and its results are lost", request->directory);
    else
        fail(error, "not fully checked: %s", unreadable ? unreadable : "no rank left a record");
    if (request->is_spare_only) {
        free(*unstored);
        *unstored = xasprintf("%s was removed or is full", request->directory);
    }
    if (inputs.grouped_directory)
        run_folder_destroy(groups_folder(inputs.grouped_directory));
    free(unreadable);
    inputs_free(&inputs);
    return is_open;
}

// It was sound when the job began. If it is no longer, every cause counts as new.
static void apply_baseline(struct baseline *baseline, const char *path, struct run *run)
{
    char *error = NULL;
    if (baseline_load(baseline, path, &error))
        baseline_apply(baseline, run);
    else
        complain("%s", error);
    free(error);
}

bool aggregate_finish(const struct finish_request *request, FILE *stream, struct run_outcome *outcome, char **error)
{
    struct run_outcome earlier = {0};
    bool was_summarised = request->wants_news_only && read_earlier_outcome(request->directory, &earlier);
    struct run run;
    struct baseline baseline = {0};
    char *unstored = NULL;
    bool is_open = merge_and_open(request, &run, &unstored, error);
    if (is_open) {
        run.storage_failure = unstored;
        if (request->baseline)
            apply_baseline(&baseline, request->baseline, &run);
        *outcome = run_outcome(&run);
        if (!was_summarised || is_worse(outcome, &earlier))
            print_summary(&run, request->directory, request->is_quiet, stream);
        outcome->losses += named_files_write(&run, request);
        is_open = run_close(&run, error);
    }
    baseline_free(&baseline);
    free(unstored);
    return is_open;
}

bool aggregate_group(const char *directory, long world_size, long group_size, long rank, char **error)
{
    return tree_merge_own_group(directory, world_size, group_of(rank, group_size, world_size), error);
}
