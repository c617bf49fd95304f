// MPI_MODE_NOSTORE, which asserts that nothing was stored in a window since its last synchronisation.
//
// The assertion comes only as the epoch ends, so the start of each window is copied as an epoch begins. A byte that
// differs from the copy was stored, unless a one-sided call has written it. Such a call posts its note before it is
// made, but may land at any later time, so a byte that one has ever covered is not compared again.
#pragma once

#include "runtime/tools/mpi/windows/windows.h"

// Once a window has a new region. `hears_all_writes`: every one-sided write through this window has a note.
void nostore_region_added(struct window *window, struct extent region, bool hears_all_writes);
void nostore_window_freed(struct window *window);
// For the bytes that a one-sided call writes. That includes this rank's own gets, which the standard counts as stores,
// but which textbook programs make into their ghost cells.
void nostore_note_write(const struct window *window, struct extent written);
// Before and after any call that synchronises the window.
void nostore_check(struct window *window, struct mpi_frame *frame);
void nostore_synchronised(const struct window *window, const struct mpi_frame *frame);
