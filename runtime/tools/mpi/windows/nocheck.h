// MPI_MODE_NOCHECK in MPI_Win_post and MPI_Win_start. Of two calls that match, both assert it or neither does, and if
// they do, the post comes first.
//
// A rank's nth post to a peer matches that peer's nth start to it. A call that asserts the mode tells its peers its
// number, and each judges its own call against that. So a program that never asserts it posts no note.
#pragma once

#include "runtime/tools/mpi/channel/note.h"
#include "runtime/tools/mpi/windows/windows.h"

// Around a post or a start. A false assertion may make the call hang, so it is counted before it is made.
void nocheck_call_begins(const struct window *window, const struct mpi_frame *frame);
void nocheck_call_ends(const struct window *window, const struct mpi_frame *frame);
void nocheck_window_freed(const struct window *window);

// For NOTE_NOCHECK.
void nocheck_read(const struct note *note);
