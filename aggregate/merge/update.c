// An update merges the inputs into a draft and compares that with the earlier result. If the draft has lost nothing, it
// replaces the result. If it has gained nothing, it is dropped. Otherwise a second merge takes the best of each rank.
#include "aggregate/merge/update.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "aggregate/merge/merge.h"
#include "aggregate/support/files.h"
#include "aggregate/support/new_file.h"
#include "aggregate/support/text.h"
#include "common/formats/record.h"
#include "common/run_directory/files.h"
#include "common/run_directory/names.h"

#define OLD_RUN_FILE_NAME RUN_FILE_NAME ".old"

struct update {
    struct inputs *inputs;
    const char *directory;
    char *path; // of its run.h5
    bool show_progress;
    bool is_wanted; // the user asked for a merge, rather than for a report
    input_row_list rows;
    enum { EARLIER_ABSENT, EARLIER_DAMAGED, EARLIER_OPEN } earlier_state;
    struct run earlier;
    struct changes changes;
    bool keeps_earlier;  // it is the best result
    bool spares_earlier; // the draft is the best result, but lacks something that the earlier one has
};

// Fails for a file that must be neither used nor replaced, such as one from a newer mpigrind.
static bool open_earlier(struct update *update, char **error)
{
    struct stat status;
    if (stat(update->path, &status) != 0 || !S_ISREG(status.st_mode))
        return true;
    char *reason = NULL;
    enum run_opening opening = run_try_open(&update->earlier, update->path, &reason);
    if (opening == RUN_REFUSED) {
        *error = reason;
        return false;
    }
    free(reason);
    update->earlier_state = opening == RUN_OPENED ? EARLIER_OPEN : EARLIER_DAMAGED;
    return true;
}

static bool holds_valgrind_files(const struct update *update)
{
    return update->inputs->files.count && is_valgrinds(&update->inputs->files.items[0]);
}

// Decides what it can without merging.
static bool examine_inputs(struct update *update, size_t world_size, char **error)
{
    struct inputs *inputs = update->inputs;
    struct run *earlier = update->earlier_state == EARLIER_OPEN ? &update->earlier : NULL;
    update->keeps_earlier = earlier && !update->is_wanted &&
                            (uint64_t)store_read_number(&earlier->store, DIGEST_ATTRIBUTE) == inputs->digest;
    if (update->keeps_earlier)
        return true;
    if (!inputs_assign_ranks(inputs, world_size, error))
        return false;
    update->rows = describe_inputs(inputs, update->directory);
    if (!earlier)
        return true;
    bool has_sizes = changes_from_inputs(&update->changes, earlier, inputs, &update->rows);
    // Once the records are gone, what is found is the run's own XML logs and exports.
    if (holds_valgrind_files(update) && !equal(earlier->tool, VALGRIND_TOOL)) {
        update->changes.all = (struct change){.has_lost = true};
        update->keeps_earlier = true;
    } else {
        update->keeps_earlier = has_sizes && !update->is_wanted && !update->changes.all.has_gained;
    }
    return true;
}

static enum rank_source source_of(const struct changes *changes, size_t rank)
{
    struct change change = changes->ranks[rank];
    if (change.has_gained)
        return change.has_lost ? FROM_BOTH : FROM_INPUTS;
    return change.has_lost || (changes->names.has_lost && !changes->names.has_gained) ? FROM_EARLIER : FROM_INPUTS;
}

static bool write_best_of_both(struct update *update, struct merge_plan *plan, const char *draft)
{
    enum rank_source *sources = xcalloc(update->changes.rank_count, sizeof *sources);
    for (size_t rank = 0; rank < update->changes.rank_count; rank++) {
        sources[rank] = rank < update->earlier.rank_count ? source_of(&update->changes, rank) : FROM_INPUTS;
        update->spares_earlier |=
            sources[rank] == FROM_BOTH || (sources[rank] == FROM_INPUTS && update->changes.names.has_lost);
    }
    plan->sources = sources;
    bool is_written = merge_write(plan, draft);
    free(sources);
    return is_written;
}

// Returns false with errno set.
static bool compare_draft(struct update *update, const char *draft)
{
    struct run merged;
    char *error = NULL;
    bool is_read = run_open_unchecked(&merged, draft, &error);
    if (is_read) {
        changes_from_merge(&update->changes, &update->earlier, &merged);
        is_read = run_close(&merged, &error);
    }
    free(error);
    errno = EIO;
    return is_read;
}

// Returns false with errno set.
static bool write_draft(struct update *update, const char *draft)
{
    struct merge_plan plan = {update->inputs, &update->rows, .show_progress = update->show_progress};
    if (update->earlier_state != EARLIER_OPEN || update->changes.is_other_run) {
        update->spares_earlier = update->earlier_state != EARLIER_ABSENT;
        return merge_write(&plan, draft);
    }
    // Valgrind's files take their ranks from their order, so a rank of one merge may be another of the next.
    if (!equal(update->earlier.tool, VALGRIND_TOOL)) {
        plan.earlier = &update->earlier;
        update->inputs->rank_count = update->changes.rank_count;
    }
    run_choose_all_ranks(&update->earlier);
    if (!merge_write(&plan, draft) || !compare_draft(update, draft))
        return false;
    struct change all = update->changes.all;
    update->keeps_earlier = !all.has_gained && (all.has_lost || (!update->earlier.inputs && !update->is_wanted));
    if (update->keeps_earlier || !all.has_lost)
        return true;
    update->spares_earlier = !plan.earlier;
    return !plan.earlier || write_best_of_both(update, &plan, draft);
}

// After a failure, nothing is left to discard.
static bool fill_draft(struct update *update, struct new_file *file, char **error)
{
    if (write_draft(update, file->draft))
        return true;
    fail(error, "cannot write %s: %s", file->path, strerror(errno));
    new_file_discard(file);
    return false;
}

static bool spare_earlier(const struct update *update, const struct new_file *file)
{
    struct run_path present = run_path(file->folder, RUN_FILE_NAME);
    struct run_path old = run_path(file->folder, OLD_RUN_FILE_NAME);
    for (int number = 2; run_file_exists(old); number++)
        old = run_path(file->folder, OLD_RUN_FILE_NAME ".%d", number);
    if (!run_file_rename(present, old))
        return errno == ENOENT;
    complain("%s %s, so it was kept as %s", update->path,
             update->earlier_state == EARLIER_DAMAGED ? "is damaged" : "has parts that can no longer be merged",
             base_name(old.text));
    return true;
}

static bool replace_run_file(struct update *update, char **error)
{
    struct new_file file;
    if (!new_file_reserve_in_run(&file, update->directory, RUN_FILE_NAME, error) || !fill_draft(update, &file, error))
        return false;
    if (!update->keeps_earlier && (!update->spares_earlier || spare_earlier(update, &file)))
        return new_file_commit(&file, error);
    if (!update->keeps_earlier)
        fail(error, "cannot rename %s: %s", update->path, strerror(errno));
    new_file_discard(&file);
    return update->keeps_earlier;
}

static bool start_update(struct update *update, size_t world_size, char **error)
{
    update->path = path_in(update->directory, RUN_FILE_NAME);
    remove_abandoned_drafts(update->directory);
    return open_earlier(update, error) && examine_inputs(update, world_size, error);
}

static void finish_update(struct update *update)
{
    if (update->changes.all.has_lost && !update->spares_earlier)
        complain("some records or binaries of %s are gone or changed; what %s had from them is kept", update->directory,
                 RUN_FILE_NAME);
    char *error = NULL;
    if (update->earlier_state == EARLIER_OPEN)
        run_close(&update->earlier, &error);
    free(error);
    free(update->changes.ranks);
    free(update->rows.items);
    free(update->path);
}

bool update_run_file(struct inputs *inputs, const char *directory, bool show_progress, bool *is_written, char **error)
{
    struct update update = {inputs, directory, .show_progress = show_progress, .is_wanted = true};
    bool is_done = start_update(&update, 0, error) && (update.keeps_earlier || replace_run_file(&update, error));
    *is_written = is_done && !update.keeps_earlier;
    finish_update(&update);
    return is_done;
}

static bool holds_an_input(struct inputs *inputs, const char *directory)
{
    for (size_t i = 0; i < inputs->files.count; i++)
        if (path_from(&inputs->texts, directory, inputs->files.items[i].path))
            return true;
    return false;
}

static bool is_run_directory(struct inputs *inputs, const char *directory)
{
    return access(intern_format(&inputs->texts, "%s/" RECORD_FOLDER, directory), F_OK) == 0;
}

static bool merge_afresh(struct update *update, struct new_file *file, char **error)
{
    update->rows = describe_inputs(update->inputs, update->directory);
    bool is_done = fill_draft(update, file, error) && new_file_commit(file, error);
    finish_update(update);
    return is_done;
}

bool merge_to_named_file(struct inputs *inputs, const char *origin, const char *path, bool show_progress,
                         bool *is_written, char **error)
{
    char *folder = folder_of(path);
    const char *directory = intern_text(&inputs->texts, folder);
    free(folder);
    bool is_run_file = equal(base_name(path), RUN_FILE_NAME) && is_run_directory(inputs, directory);
    if (is_run_file && holds_an_input(inputs, directory))
        return update_run_file(inputs, directory, show_progress, is_written, error);
    struct new_file file;
    *is_written = inputs_assign_ranks(inputs, 0, error) &&
                  (is_run_file ? new_file_reserve_in_run(&file, directory, RUN_FILE_NAME, error)
                               : new_file_reserve(&file, path, error)) &&
                  merge_afresh(&(struct update){inputs, origin, .show_progress = show_progress}, &file, error);
    return *is_written;
}

// For inputs whose own folder cannot take the result.
static bool open_through_scratch(struct update *update, struct run *run, char **error)
{
    struct new_file file;
    if (!new_file_reserve_scratch(&file, error) || !fill_draft(update, &file, error))
        return false;
    if (update->earlier_state == EARLIER_DAMAGED)
        complain("%s is damaged, so the records were merged again", update->path);
    bool is_open = run_open_unchecked(run, update->keeps_earlier ? update->path : file.draft, error);
    new_file_discard(&file);
    if (is_open && !update->keeps_earlier)
        run->path = intern_text(&run->texts, update->directory);
    return is_open;
}

static bool open_updated(struct update *update, struct run *run, char **unstored, char **error)
{
    if (update->keeps_earlier) {
        *run = update->earlier;
        update->earlier_state = EARLIER_ABSENT;
        return true;
    }
    // The directory may be another user's, read-only or full.
    return replace_run_file(update, unstored) ? run_open_unchecked(run, update->path, error)
                                              : open_through_scratch(update, run, error);
}

bool run_open_merged(struct run *run, struct inputs *inputs, size_t world_size, const char *directory,
                     bool show_progress, char **unstored, char **error)
{
    struct update update = {inputs, directory, .show_progress = show_progress, .is_wanted = true};
    bool is_open = start_update(&update, world_size, error) && open_updated(&update, run, unstored, error);
    finish_update(&update);
    return is_open;
}

static bool open_inputs(struct run *run, struct inputs *inputs, const char *path, char **error)
{
    struct update update = {inputs, path, .show_progress = true};
    bool is_open = false;
    char *unstored = NULL;
    if (inputs_have_ranks(inputs))
        is_open = start_update(&update, 0, error) && open_updated(&update, run, &unstored, error);
    else if (access(update.path = path_in(path, RUN_FILE_NAME), F_OK) == 0)
        is_open = run_open(run, update.path, error);
    else
        fail(error, "%s holds neither " RUN_FILE_NAME " nor any rank record", path);
    free(unstored);
    finish_update(&update);
    return is_open;
}

bool run_open_or_merge(struct run *run, const char *path, char **error)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && (has_suffix(path, ".h5") || is_hdf5_file(path)))
        return run_open(run, path, error);
    struct inputs inputs = {.group_size = GROUP_SIZE_BY_DEFAULT};
    bool is_open = inputs_add(&inputs, path, error) && open_inputs(run, &inputs, path, error);
    inputs_free(&inputs);
    return is_open;
}
