// Which communicators notes can be relied on for.
//
// Notes name a communicator by an id that all its members derive alike. And they stay in step with the program only
// while it is known what each call did. After a call that leaves this open, such as one that returned an error, the
// communicator is distrusted for good: data on it counts as defined, and senders are checked instead.
#pragma once

#include "runtime/tools/mpi/channel/note.h"
#include "runtime/tools/mpi/handles.h"

enum traffic_kind { TRAFFIC_MESSAGES, TRAFFIC_COLLECTIVES, TRAFFIC_KIND_COUNT };

// For a new communicator: sets its id and `reach`. `frame` is the call that makes it, or NULL.
void trust_name_comm(struct comm *comm, const struct mpi_frame *frame);
// The id of the communicator or window that the next collective on `parent` makes, or 0 if that is not known yet.
uint64_t trust_child_id(const struct comm *parent);
// Around every call.
void trust_call_begins(struct mpi_frame *frame);
void trust_call_succeeded(const struct mpi_frame *frame);

// False for an id of 0.
bool is_trusted(uint64_t comm_id, enum traffic_kind kind);
// On this rank; on another member; and on all the communicator's.
COLD void distrust(uint64_t comm_id, enum traffic_kind kind);
COLD void distrust_at(int rank, uint64_t comm_id, enum traffic_kind kind);
COLD void distrust_everywhere(const struct comm *comm, enum traffic_kind kind);
// For NOTE_DISTRUST.
void trust_read(const struct note *note);
