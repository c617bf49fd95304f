// Decides which of a rank's processes is its main one, and gives that process the rank's file names.
//
// The rank's first process starts as the main one. The first program of the user's takes over from a wrapper script,
// and the first process that calls MPI_Init takes over from anything. Whoever takes over moves the earlier files to
// their owner's side name, so nothing is lost. In `sh -c './prepare; ./solver'`, rank-0.log is the shell's, then that
// of ./prepare, and in the end that of ./solver.
#include <stdlib.h>

#include "common/compare.h"
#include "common/files.h"
#include "common/formats/record_file.h"
#include "common/run_directory/members.h"
#include "common/run_directory/tokens.h"
#include "runtime/core/process.h"
#include "runtime/findings/outfile.h"

static struct options *const options = &process.options;
static struct outfile *const record = &outfiles[OUTFILE_RECORD];

// Each rank has a token for each reason to take over.
static bool with_token(bool (*use)(const char *directory, const char *name), const char *reason)
{
    char *name = xasprintf("%s %s", reason, record->rank_path);
    bool answer = use(options->out_dir, name);
    free(name);
    return answer;
}

static void take_over(void)
{
    rank_files_lock(options->out_dir, options->rank);
    struct record_process holder = {.pid = (int32_t)outfile_family.first_pid};
    record_read_process(record->rank_path, &holder);
    for (struct outfile *outfile = outfiles; outfile < outfiles + OUTFILE_COUNT; outfile++) {
        if (!outfile->rank_path || outfile_is_never_renamed(outfile) ||
            (outfile_locate(outfile) && equal(outfile->path, outfile->rank_path)))
            continue;
        outfile_displace(outfile, holder.pid);
        outfile_move(outfile, xstrdup(outfile->rank_path));
    }
    rank_files_unlock(options->out_dir, options->rank);
    outfiles_open_all();
}

bool outfiles_hold_rank(void)
{
    if (!record->rank_path)
        return outfile_family.owner_pid == outfile_family.first_pid;
    outfile_locate(record);
    return record->path && equal(base_name(record->path), base_name(record->rank_path));
}

void outfiles_claim_for_program(bool follows_exec)
{
    bool is_outermost = !outfile_family.is_below_program;
    outfile_family.is_below_program = true;
    // A program that the rank starts with has had no chance to leave a process behind that could take over.
    if (!record->rank_path || !is_outermost || (outfiles_hold_rank() && !follows_exec))
        return;
    if (!with_token(token_is_taken, "MPI_Init") && with_token(token_take, "program") && !outfiles_hold_rank())
        take_over();
}

void outfiles_claim_for_mpi(void)
{
    if (outfile_family.has_called_init)
        return;
    outfile_family.has_called_init = outfile_family.is_below_program = true;
    if (record->rank_path && with_token(token_take, "MPI_Init") && !outfiles_hold_rank())
        take_over();
    outfiles_open_all();
}

// The supervisor beside the rank must know which rank it answers for.
static void tell_supervisor(long rank, long size)
{
    bool is_job_below = options->world_size == 1 && outfile_family.owner_pid != outfile_family.first_pid;
    members_note_world_size(options->out_dir, size);
    if (is_job_below)
        members_expect_all_ranks(options->out_dir);
    else if (options->member)
        members_correct(options->out_dir, options->member, (struct rank_identity){rank, size});
}

// Leaves the names of the rank that this process was taken for, for side names of its true rank.
static void step_aside(long rank)
{
    long guessed_rank = options->rank;
    rank_files_lock(options->out_dir, guessed_rank);
    for (struct outfile *outfile = outfiles; outfile < outfiles + OUTFILE_COUNT; outfile++)
        outfile_locate(outfile);
    options->rank = rank;
    for (struct outfile *outfile = outfiles; outfile < outfiles + OUTFILE_COUNT; outfile++) {
        char *name = outfile->rank_path ? outfile_rank_name(outfile) : NULL;
        if (!name)
            continue;
        free(outfile->rank_path);
        outfile->rank_path = name;
        outfile_move(outfile, outfile_is_never_renamed(outfile) ? xstrdup(name)
                                                                : outfile_side_name(outfile, outfile_family.owner_pid));
    }
    rank_files_unlock(options->out_dir, guessed_rank);
}

void outfiles_renumber(long rank, long size)
{
    if (!record->rank_path) {
        options->rank = rank;
        options->world_size = size;
        return;
    }
    // Another process that was taken for this rank may have got the name first.
    bool has_name = equal(record->rank_path, rank_path(options->out_dir, rank, RECORD_SUFFIX).text);
    bool was_alone = options->world_size == 1 && size > 1;
    if (rank != options->rank || size != options->world_size)
        tell_supervisor(rank, size);
    options->world_size = size;
    if (has_name && !was_alone)
        return;
    step_aside(rank);
    if (with_token(token_take, "true rank"))
        take_over();
}
