// Splits a rank record into its chunks, with those of its checkpoint in place of what they stand for.
#pragma once

#include "common/base.h"
#include "common/formats/record.h"

struct chunk {
    uint32_t type;
    size_t size, offset; // of the payload, and of the chunk in its file
    const char *payload; // 8-byte aligned
};

struct record_chunks {
    VECTOR(struct chunk) chunks; // the first is a whole RECORD_PROCESS, and so is every other of that type
    char *record, *checkpoint;
    char problem[120]; // such as "is cut short at byte 80"; empty if all is well
};

void record_chunks_read(struct record_chunks *file, const char *path);
void record_chunks_free(struct record_chunks *file);
// Keeps the first problem only.
void record_chunks_note_damage(struct record_chunks *file, size_t offset);

static inline bool is_cost_chunk(uint32_t type)
{
    return type >= RECORD_PROFILE && type <= RECORD_MPI_SIZES;
}
