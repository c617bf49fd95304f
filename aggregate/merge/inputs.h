// Finds the files to merge, and decides which rank each belongs to. Empty when zeroed.
#pragma once

#include "aggregate/support/interner.h"

enum input_kind {
    INPUT_RECORD,
    INPUT_OTHER_PROCESS, // a record of one of the rank's other processes
    INPUT_UNCHECKED,
    INPUT_CALLGRIND,
    INPUT_MEMCHECK_XML,
    INPUT_TOPOLOGY, // belongs to no rank
};

struct input {
    const char *path;
    enum input_kind kind;
    size_t rank;
};

static inline bool is_valgrinds(const struct input *input)
{
    return input->kind == INPUT_CALLGRIND || input->kind == INPUT_MEMCHECK_XML;
}

struct inputs {
    VECTOR(struct input) files;
    size_t rank_count;
    const char *sysroot; // where to look for the binaries first, or NULL
    uint64_t digest;     // of the names and sizes: it changes when a record does
    struct interner texts, identities;
};

// Takes a run directory, a folder of records or of Valgrind's files, or one such file.
bool inputs_add(struct inputs *inputs, const char *path, char **error);
// Whether there is anything of a rank.
bool inputs_have_ranks(const struct inputs *inputs);
// Sets every rank and rank_count, and sorts the files by rank with topologies last. `world_size` may be 0.
bool inputs_assign_ranks(struct inputs *inputs, size_t world_size, char **error);
void inputs_free(struct inputs *inputs);
