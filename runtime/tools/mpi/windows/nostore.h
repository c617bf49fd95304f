// MPI_MODE_NOSTORE, which asserts that nothing was stored in a window since its last synchronisation.
//
// The assertion comes only as the epoch ends, so the start of each window is copied as an epoch begins. A byte that
// differs from the copy was stored, unless a one-sided call has written it. Such a call posts its note before it is
// made, but may land at any later time, so a byte that one has ever covered is not compared again.
//
// A far rank's note may come after its data, and even after the window is freed. So where there are far ranks, a
// changed byte is only a suspect, and is reported if no note has covered it when the channel closes.
#pragma once

#include "runtime/tools/mpi/channel/note.h"
#include "runtime/tools/mpi/windows/windows.h"

// Once a window has a new region. `hears_all_writes`: every one-sided write through this window has a note.
void nostore_region_added(struct window *window, struct extent region, bool hears_all_writes);
void nostore_window_freed(struct window *window);
// For a peer's write to the window whose communicator has that id. With no runs, it may have been anywhere.
void nostore_note_write(uint64_t id, int64_t displacement, struct bytes runs);
// For the origin of such a write: whether it may touch a byte that its target compares.
bool nostore_may_compare(int64_t displacement, struct bytes runs);
// The standard counts this rank's own gets as stores, but textbook programs make them into their ghost cells.
void nostore_note_get(const struct window *window, struct extent written);
// Before and after any call that synchronises the window.
void nostore_check(struct window *window, struct mpi_frame *frame);
void nostore_synchronised(const struct window *window, const struct mpi_frame *frame);
// Once all the notes of the program's calls have come.
void nostore_close(void);
