// A note is what one rank's runtime tells another's. All ranks run the same mpigrind, so notes are plain structs. Each
// starts with this head, and its own file defines the rest. A payload of any length may follow.
#pragma once

#include <string.h>

#include "runtime/core/call_stack.h"

enum note_type {
    // sites.c
    NOTE_MODULE,
    NOTE_SITE,
    // exchange/
    NOTE_DISTRUST,
    NOTE_UNDEFINED_RETURNED,
    NOTE_MESSAGE,
    NOTE_MESSAGE_RETURNED,
    NOTE_MESSAGE_EARLY,
    NOTE_REQUESTS_ARRIVED,
    NOTE_DESCRIPTION,
    NOTE_DESCRIPTION_RETURNED,
    NOTE_PARCEL,
    // waits/
    NOTE_CLOCK,
    // windows/
    NOTE_WINDOW,
    NOTE_WRITTEN,
    NOTE_WRITTEN_UNDEFINED,
    NOTE_WRITTEN_UNANNOUNCED,
    NOTE_COVERED,
    NOTE_REACH,
    NOTE_REACH_RETURNED,
    NOTE_GET,
    NOTE_GOT,
    NOTE_NOCHECK,
};

struct note {
    uint32_t size; // with the payload
    uint16_t head_size;
    uint16_t type;  // enum note_type
    int32_t source; // a world rank
    stack_id site;  // the sender's own id for the stack of its call: see sites.h
    uint64_t key;   // says what the note is about, in a way that depends on its type
};

typedef VECTOR(uint8_t) byte_list;

struct bytes {
    const void *start;
    size_t size;
};

static inline struct bytes note_payload(const struct note *note)
{
    return (struct bytes){(const char *)note + note->head_size, note->size - note->head_size};
}

static inline void byte_list_append(byte_list *list, const void *bytes, size_t size)
{
    list->items = vector_reserve(list->items, list->count + size, &list->capacity, 1);
    if (size)
        memcpy(list->items + list->count, bytes, size);
    list->count += size;
}

// The caller frees it.
static inline void *note_copy(const struct note *note)
{
    return memcpy(xmalloc(note->size), note, note->size);
}

// The note is valid only during the call.
typedef void note_reader(const struct note *note);
