// Splits a rank record into its chunks, with those of its checkpoint in place of what they stand for.
#pragma once

#include "common/formats/record_file.h"

#define PROBLEM_CUT_SHORT "is cut short"

struct record_chunks {
    VECTOR(struct chunk) chunks; // each segment starts with a RECORD_PROCESS, which is all zeros if it was lost
    char *record, *checkpoint;
    char problem[120]; // such as "is cut short at byte 80"; empty if all is well
};

void record_chunks_read(struct record_chunks *file, const char *path);
void record_chunks_free(struct record_chunks *file);
// For a path that ends in RECORD_SUFFIX. The caller frees the result.
char *checkpoint_path(const char *record_path);
// Keeps the first problem only.
void record_chunks_note_damage(struct record_chunks *file, size_t offset);

static inline bool is_cost_chunk(uint32_t type)
{
    return type >= RECORD_PROFILE && type <= RECORD_MPI_SIZES;
}
