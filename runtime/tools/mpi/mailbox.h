// How a rank learns which bytes of its windows a peer has written. The wrappers may add no MPI traffic, so each rank
// has a mailbox in the run directory, which the ranks on its host map and post to.
#pragma once

#include "runtime/tools/mpi/state.h"

// `length` bytes were written at `offset` bytes from a displacement in the window with that key.
struct note {
    uint64_t window;
    int64_t displacement, offset;
    uint64_t length;
};

// Makes this rank's mailbox, if it has none. Failure only means that mailbox_reaches() is false for it.
void mailbox_open(void);
void mailbox_close(void);

// Whether that world rank has a mailbox on this host, and so also posts to ours.
bool mailbox_reaches(int rank);
// Returns false if this note, and so any more that the caller has, will not be read.
bool mailbox_post(int rank, const struct note *note);
// Reads the notes posted to this rank. Returns false if some were lost for lack of room.
bool mailbox_read(void (*read)(const struct note *note));
