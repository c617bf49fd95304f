// The way between near members. Each has a mailbox in shared memory, with a lane for each member on its host, itself
// included. A member's lane number is the same in every mailbox.
#pragma once

#include "common/formats/requests.h"
#include "runtime/tools/mpi/channel/note.h"

void mailbox_make(struct mailbox_address *own);
// `addresses` are by lane. Returns false if any of them cannot be reached.
bool mailbox_connect(const struct mailbox_address *addresses, int count, int own_lane);

void mailbox_post(int lane, const struct note *head, struct bytes payload);
// Returns when no lane has a note.
void mailbox_read(note_reader *read);
bool mailbox_has_notes(void);

// A note's cache lines move between two cores twice, and these let that overlap other work. The first starts to fetch
// where the next note to a lane goes, and the second says where the next one from a lane will be.
void mailbox_prepare_post(int lane);
const void *mailbox_next_note(int lane);

// Counts of the notes about a member's windows that change its shadow memory. The first orders them across lanes.
struct window_note_counts {
    _Atomic uint64_t posted, applied;
};
struct window_note_counts *mailbox_window_notes(int lane);

// Where the near ranks of a collective pool their clocks: see collective_clocks.h. Zeroed while it is free.
struct clock_cell {
    _Atomic uint64_t key, latest, readers;
};
// Keys share cells.
struct clock_cell *mailbox_clock_cell(int lane, uint64_t key);

// Opens a file that the member has open, or returns -1.
int mailbox_open_file_of(int lane, int descriptor);
int mailbox_pid(int lane);
