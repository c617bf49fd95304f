// The undefined bits of data, as the payload of a note.
//
// A sender whose data takes its state along makes no finding. The payload opens with the finding that it has held back.
// A receiver that cannot tell for certain where the bits belong returns that, and the sender reports it after all. So
// undefined data is never lost from sight, and never lands in the wrong buffer.
#pragma once

#include "runtime/tools/mpi/buffers.h"
#include "runtime/tools/mpi/exchange/runs.h"

// There is one payload in the making at a time.

// With a `granule` above 1, that many bytes are wholly undefined if any of their bits is. `position` is where the data
// starts in the packed message.
void payload_begin(const struct buffer_fault *held, uint64_t granule, int64_t position);
// Adds the next bytes of the data. It is a run_visitor that needs no context.
bool payload_add(void *nothing, uint64_t start, uint64_t length, enum content content);
// Begins with what the operation has held back, and adds a piece. `piece` may be NULL.
void payload_capture(const struct operation *operation, const struct piece *piece, uint64_t granule, int64_t position);
// Turns the offsets into those that `count` elements of the layout have in memory.
void payload_spread(const struct layout *layout, uint64_t count);
bool payload_is_empty(void);
// Posts the note with the payload, or with none if that is empty. The head has its site.
void payload_post(int rank, struct note *head, size_t head_size);

// ---- The receiver's side. A note with no payload is allowed.

static inline bool note_has_payload(const struct note *note)
{
    return note->size > note->head_size;
}

// `first` is where the piece starts in the packed message.
void payload_apply(const struct note *note, const struct piece *piece, int64_t first);
// For a payload that has been spread: its offsets count from `base`, and only bytes within `bounds` change.
void payload_apply_at(const struct note *note, uint64_t base, struct extent bounds);
// A note that this rank makes for itself, as if `head` had come with these runs. The caller frees it.
struct note *payload_make_note(struct note head, struct bytes runs);
void payload_return(const struct note *note);
// For NOTE_UNDEFINED_RETURNED.
void payload_read_returned(const struct note *note);
