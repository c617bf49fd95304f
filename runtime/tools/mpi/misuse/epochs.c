// The rules for epochs that one rank can check alone.
//
// A fence opens an epoch only if transfers follow it, so a lock or MPI_Win_start may come straight after any fence.
#include "runtime/tools/mpi/misuse/epochs.h"

#include <string.h>

#include "runtime/tools/mpi/misuse/misuse.h"
#include "runtime/tools/mpi/windows/windows.h"

static void hold(struct mpi_frame *frame, stack_id earlier, const char *problem)
{
    misuse_hold(frame, FINDING_MPI_RMA_EPOCH, earlier, "%s %s", frame->function->name, problem);
}

static int64_t target_of(const struct mpi_frame *frame)
{
    return call_argument(frame->call, ARG_TARGET);
}

static stack_id lock_on(const struct epochs *epochs, int64_t target)
{
    return (stack_id)map_get(&epochs->locks, target);
}

static stack_id passive_epoch(const struct epochs *epochs)
{
    return epochs->lock_count ? epochs->last_locked_at : epochs->all_locked_at;
}

// Any access epoch but a fence's.
static stack_id access_epoch(const struct epochs *epochs)
{
    return epochs->started_at ? epochs->started_at : passive_epoch(epochs);
}

static bool is_started_on(const struct comm *comm, int64_t target)
{
    int world_rank = comm_world_rank(comm, target);
    for (size_t i = 0; i < comm->epoch_targets.count; i++)
        if (comm->epoch_targets.items[i] == world_rank)
            return true;
    return world_rank == NO_RANK;
}

enum epoch_kind epochs_covering(const struct epochs *epochs, const struct comm *comm, int64_t target)
{
    if (epochs->all_locked_at || lock_on(epochs, target))
        return EPOCH_LOCK;
    if (epochs->started_at && is_started_on(comm, target))
        return EPOCH_START;
    return epochs->follows_fence && !access_epoch(epochs) ? EPOCH_FENCE : EPOCH_NONE;
}

void epochs_check_transfer(const struct epochs *epochs, const struct comm *comm, struct mpi_frame *frame)
{
    int64_t target = target_of(frame);
    enum epoch_kind kind = epochs_covering(epochs, comm, target);
    if (kind != EPOCH_NONE && kind != EPOCH_LOCK && call_has(frame->call, ARG_NEWREQUEST))
        hold(frame, epochs->started_at, "is in an active epoch\nA one-sided call with a request needs a lock");
    if (kind != EPOCH_NONE)
        return;
    if (access_epoch(epochs))
        misuse_hold(frame, FINDING_MPI_RMA_EPOCH, access_epoch(epochs),
                    "%s is aimed at rank %ld, which the open epoch does not cover", frame->function->name, target);
    else
        hold(frame, 0, "is outside any access epoch\nOpen one with MPI_Win_fence, MPI_Win_start or a lock");
}

void epochs_note_transfer(struct epochs *epochs, const struct mpi_frame *frame)
{
    if (epochs->follows_fence && !epochs->fenced_transfer && !access_epoch(epochs))
        epochs->fenced_transfer = frame_stack(frame);
}

static void check_fence_or_free(const struct epochs *epochs, struct mpi_frame *frame)
{
    if (access_epoch(epochs))
        hold(frame, access_epoch(epochs), "was called while an access epoch is open");
    else if (epochs->posted_at)
        hold(frame, epochs->posted_at, "was called while an exposure epoch is open");
    else if (epochs->fenced_transfer && call_has(frame->call, ARG_FREE))
        hold(frame, epochs->fenced_transfer, "was called before a fence has completed a transfer");
    else if (epochs->fenced_transfer && call_argument(frame->call, ARG_ASSERTION) & mpi.constants.mode_noprecede)
        hold(frame, epochs->fenced_transfer, "asserts MPI_MODE_NOPRECEDE, but it completes a transfer");
}

static void check_opening(const struct epochs *epochs, struct mpi_frame *frame)
{
    // Locks on different targets may be held together.
    bool joins_locks = call_has(frame->call, ARG_TARGET) && epochs->lock_count;
    if (epochs->fenced_transfer)
        hold(frame, epochs->fenced_transfer, "was called before a fence has completed a transfer");
    else if (joins_locks && lock_on(epochs, target_of(frame)))
        hold(frame, lock_on(epochs, target_of(frame)), "was called for a rank that is locked already");
    else if (!joins_locks && access_epoch(epochs))
        hold(frame, access_epoch(epochs), "was called while another access epoch is open");
    if (frame->held || !epochs->locks_renounced_at || !call_is(frame->call, TRAIT_LOCKS))
        return;
    // The hint may be read as being only about this rank's own memory, but Open MPI refuses any lock.
    hold(frame, epochs->locks_renounced_at, "was called on a window that has the hint no_locks");
    misuse_make_held_warning(frame);
}

static void check_flush_or_unlock(const struct epochs *epochs, struct mpi_frame *frame)
{
    bool unlocks = call_is(frame->call, TRAIT_UNLOCKS);
    if (call_has(frame->call, ARG_TARGET)) {
        if (!lock_on(epochs, target_of(frame)) && (unlocks || !epochs->all_locked_at))
            hold(frame, 0, "was called for a rank that MPI_Win_lock has not locked");
    } else if (unlocks ? !epochs->all_locked_at : !passive_epoch(epochs) && !lock_on(epochs, mpi.constants.proc_null)) {
        hold(frame, 0, unlocks ? "was called with no MPI_Win_lock_all before it" : "was called with no lock held");
    }
}

void epochs_check_synchronisation(const struct epochs *epochs, struct mpi_frame *frame)
{
    enum mpi_action action = frame->function->action;
    if (call_has(frame->call, ARG_TARGET)) {
        // MPI_PROC_NULL needs no epoch, and any other rank outside the window is a bad argument.
        const struct comm *comm = window_comm(frame);
        if (target_of(frame) < 0 || target_of(frame) >= comm->peer_count)
            return;
    }
    if (action == ACTION_FENCE)
        check_fence_or_free(epochs, frame);
    else if (action == ACTION_ACCESS)
        check_opening(epochs, frame);
    else if (action == ACTION_FLUSH)
        check_flush_or_unlock(epochs, frame);
    else if (action == ACTION_EXPOSE && epochs->posted_at)
        hold(frame, epochs->posted_at, "was called while another exposure epoch is open");
    else if (action == ACTION_ACCESS_END && !epochs->started_at)
        hold(frame, 0, "was called with no MPI_Win_start before it");
    else if (action == ACTION_EXPOSURE_END && !epochs->posted_at)
        hold(frame, 0, "was called with no MPI_Win_post before it");
}

// `locked_at` is 0 for an unlock.
static void note_lock(struct epochs *epochs, const struct mpi_frame *frame, stack_id locked_at)
{
    int64_t target = target_of(frame);
    if (!call_has(frame->call, ARG_TARGET)) {
        epochs->all_locked_at = locked_at;
        return;
    }
    if (target != mpi.constants.proc_null)
        epochs->lock_count += (locked_at != 0) - (lock_on(epochs, target) != 0);
    if (locked_at)
        map_put(&epochs->locks, target, epochs->last_locked_at = locked_at);
    else
        map_remove(&epochs->locks, target);
}

void epochs_note_synchronisation(struct epochs *epochs, const struct mpi_frame *frame)
{
    enum mpi_action action = frame->function->action;
    stack_id opened_at = action == ACTION_ACCESS || action == ACTION_EXPOSE ? frame_stack(frame) : 0;
    if (action == ACTION_FENCE || action == ACTION_ACCESS)
        epochs->fenced_transfer = 0;
    if (action == ACTION_FENCE)
        epochs->follows_fence = !(call_argument(frame->call, ARG_ASSERTION) & mpi.constants.mode_nosucceed);
    else if (call_is(frame->call, TRAIT_LOCKS | TRAIT_UNLOCKS))
        note_lock(epochs, frame, opened_at);
    else if (action == ACTION_ACCESS || action == ACTION_ACCESS_END)
        epochs->started_at = opened_at;
    else if (action == ACTION_EXPOSE || action == ACTION_EXPOSURE_END)
        epochs->posted_at = opened_at;
}

void epochs_note_hints(struct epochs *epochs, const struct mpi_frame *frame)
{
    epochs->locks_renounced_at = strcmp(frame->call->no_locks, "true") == 0 ? frame_stack(frame) : 0;
}

void epochs_clear(struct epochs *epochs)
{
    map_clear(&epochs->locks);
}
