// Keeps the shadow of window memory in step with what other ranks write there, and gives MPI_Get the state of what it
// reads.
//
// An origin tells its target which bytes it writes, and which of their bits are undefined. The library may store the
// data at any time until the epoch ends, and its stores make bytes defined, so undefined bits must be marked after
// that:
//
//     fence, or post and wait   the target holds the notes until the call that closes their epoch
//     lock                      the origin flushes the call and only then posts the note; only among near ranks
//
// A get in a fence's epoch is answered by the target as that epoch closes. Under a lock the origin reads the target's
// shadow itself. Both need near ranks.
#pragma once

#include "runtime/tools/mpi/channel/note.h"
#include "runtime/tools/mpi/windows/windows.h"

// What each rank tells the others of its part of a window. The key of this and of all other notes about a window is
// the id of its communicator.
struct window_note {
    struct note head;
    int64_t size, unit;
    uint64_t base;
    int32_t rank;        // in the window
    int32_t shadow_file; // see shared.h
    bool is_dynamic;
};

// Before the call that makes a window, after it, and when the window is gone.
void remote_access_window_begins(const struct mpi_frame *frame);
void remote_access_window_made(struct window *window, const struct mpi_frame *frame);
void remote_access_window_freed(struct window *window);
// NULL if that rank's note has not come.
const struct window_note *remote_access_window_at(const struct window *window, int rank);

// Whether each write to this rank has a note. A near rank's is there before its data.
bool remote_access_hears_all_writes(const struct window *window);
// Whether the undefined bits that the frame's call writes can go with it.
bool remote_access_can_tell(const struct window *window, const struct mpi_frame *frame);
// Before a call that writes to its target, once it is checked; and after an MPI_Get or MPI_Rget.
void remote_access_write(struct window *window, const struct mpi_frame *frame);
void remote_access_get(struct window *window, const struct mpi_frame *frame);
// After any one-sided call. Only the target knows what is attached to a dynamic window, so it is told which
// bytes the call covers, and sends back the first that is not attached. The finding is then made at the origin.
void remote_access_tell_reach(const struct window *window, const struct mpi_frame *frame);
// After a call that opens or closes an epoch.
void remote_access_synchronised(struct window *window, const struct mpi_frame *frame);

// For the notes about windows.
void remote_access_read(const struct note *note);
// Tells nostore.h again of the writes whose notes came before the window was made.
void remote_access_recall_writes(const struct window *window);
// Applies those that are due.
void remote_access_catch_up(struct window *window);
// At the end of every call, since any may be how the program learns that a peer has written. Returns false if it has
// asked for a side call.
bool remote_access_settle(struct mpi_frame *frame);
bool remote_access_has_far_window(void);
