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
#include "runtime/findings/channel.h"

static struct options *const options = &process.options;
static struct channel *const record = &channels[CHANNEL_RECORD];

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
    struct record_process holder = {.pid = (int32_t)channel_family.first_pid};
    record_read_process(record->rank_path, &holder);
    for (struct channel *channel = channels; channel < channels + CHANNEL_COUNT; channel++) {
        if (!channel->rank_path || channel_is_never_renamed(channel) ||
            (channel_locate(channel) && equal(channel->path, channel->rank_path)))
            continue;
        channel_displace(channel, holder.pid);
        channel_move(channel, xstrdup(channel->rank_path));
    }
    rank_files_unlock(options->out_dir, options->rank);
    channels_open_all();
}

bool channels_hold_rank(void)
{
    if (!record->rank_path)
        return channel_family.owner_pid == channel_family.first_pid;
    channel_locate(record);
    return record->path && equal(base_name(record->path), base_name(record->rank_path));
}

void channels_claim_for_program(bool follows_exec)
{
    bool is_outermost = !channel_family.is_below_program;
    channel_family.is_below_program = true;
    // A program that the rank starts with has had no chance to leave a process behind that could take over.
    if (!record->rank_path || !is_outermost || (channels_hold_rank() && !follows_exec))
        return;
    if (!with_token(token_is_taken, "MPI_Init") && with_token(token_take, "program") && !channels_hold_rank())
        take_over();
}

void channels_claim_for_mpi(void)
{
    if (channel_family.has_called_init)
        return;
    channel_family.has_called_init = channel_family.is_below_program = true;
    if (record->rank_path && with_token(token_take, "MPI_Init") && !channels_hold_rank())
        take_over();
    channels_open_all();
}

// The supervisor beside the rank must know which rank it answers for.
static void tell_supervisor(long rank, long size)
{
    bool is_job_below = options->world_size == 1 && channel_family.owner_pid != channel_family.first_pid;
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
    for (struct channel *channel = channels; channel < channels + CHANNEL_COUNT; channel++)
        channel_locate(channel);
    options->rank = rank;
    for (struct channel *channel = channels; channel < channels + CHANNEL_COUNT; channel++) {
        char *name = channel->rank_path ? channel_rank_name(channel) : NULL;
        if (!name)
            continue;
        free(channel->rank_path);
        channel->rank_path = name;
        channel_move(channel, channel_is_never_renamed(channel) ? xstrdup(name)
                                                                : channel_side_name(channel, channel_family.owner_pid));
    }
    rank_files_unlock(options->out_dir, guessed_rank);
}

void channels_renumber(long rank, long size)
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
