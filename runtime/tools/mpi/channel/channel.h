// The channel between ranks. It carries notes from one member to another in order, loses none, and never makes a
// sender wait.
//
// Members on one host are *near*. A note to a near member is in its mailbox when channel_post() returns, so a rank that
// has received a message already has every note that was posted before that message was sent. Other members are *far*.
// Their notes go in packets on a private communicator, once the wrappers next make progress, and must be waited for.
#pragma once

#include "common/formats/requests.h"
#include "runtime/tools/mpi/channel/note.h"

// Before MPI_Init.
void channel_announce(void);
// As the requests of these names in common/formats/requests.h.
int channel_members(int *world_ranks);
bool channel_mailboxes_connect(const struct mailbox_address *all);
bool channel_start(bool uses_mailboxes, struct packet_slots *slots);
// From now on no rank is a member.
void channel_shut(void);

// These take a world rank, which may be negative.
bool channel_has(int rank);
bool channel_is_near(int rank);
// A near member's number for mailbox.h.
int channel_lane(int rank);
int channel_rank_in_lane(int lane);

// To a member, which may be this rank. It fills in the sizes and the source.
void channel_post(int rank, struct note *head, size_t head_size, struct bytes payload);
#define CHANNEL_POST(rank, note) channel_post(rank, &(note)->head, sizeof *(note), (struct bytes){0})

// Reads all that has arrived. Any thread may, and it calls no MPI.
void channel_read(note_reader *read);
// Whether that may find anything.
bool channel_has_notes(void);
// Whether the wrappers have packets to send, or receives to post.
bool channel_needs_progress(void);
