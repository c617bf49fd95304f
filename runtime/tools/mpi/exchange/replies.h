// A request that is sent from the buffer of the receive that is posted for its reply, as in ScaLAPACK's tree sums.
//
// MPI forbids it, but no harm can come of it if the reply was sent after the request had arrived. So the finding is
// held until the reply is there, and is then a warning if that is known. The reply may come from any rank. So such
// requests are numbered, and with its messages each rank passes on the latest of every rank that it knows has arrived.
#pragma once

#include "runtime/tools/mpi/buffers.h"
#include "runtime/tools/mpi/channel/note.h"

// `send` overlaps `owner`. Returns false if that is no request and reply, and otherwise holds the finding.
bool replies_hold(struct operation *send, struct operation *owner, const struct buffer_fault *overlap);
// Reports what is held for the receive. Its sender knew that `answered` had arrived; 0 if that is not known.
void replies_judge(struct operation *receive, uint32_t answered);

void replies_request_arrived(int source, uint32_t number);
// Before a message's note goes to that rank; and when one comes from it, the latest of this rank's requests that it
// knows has arrived.
void replies_tell(int rank);
uint32_t replies_heard_from(int rank);
// For NOTE_REQUESTS_ARRIVED.
void replies_read(const struct note *note);
