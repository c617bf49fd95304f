// Run-length coding of byte ranges and their undefined bits. It takes no lock.
//
// A run costs two or three bytes: its distance from the last, and its length, as LEB128. Its bits and origin are
// written only where they change. So an array of padded structs takes a fraction of its own size.
#pragma once

#include "runtime/tools/mpi/channel/note.h"
#include "runtime/tools/mpi/layout.h"

struct run {
    int64_t offset;
    uint64_t length;
    uint8_t bits;
    uint32_t origin;
};

// Empty when zeroed. It appends to `bytes`, which its user frees.
struct run_writer {
    byte_list bytes;
    struct run open, last;
};

// Runs may come in any order. One that overlaps or continues the one before, with the same bits and origin, joins it.
void runs_add(struct run_writer *writer, struct run run);
// Before the bytes are used.
void runs_finish(struct run_writer *writer);
// Starts afresh, in the same memory.
void runs_restart(struct run_writer *writer);

struct run_reader {
    const uint8_t *next, *end;
    struct run last;
};

struct run_reader runs_open(struct bytes bytes);
// Returns false at the end, or where the bytes are no runs.
bool runs_next(struct run_reader *reader, struct run *run);

typedef void placed_run_visitor(void *context, struct run run);

// Takes runs in ascending order as offsets into packed data, of which `count` elements at `address` hold the part from
// `first` on. Visits them with addresses for offsets.
void runs_place(struct run_reader reader, int64_t first, const struct layout *layout, uint64_t address, uint64_t count,
                placed_run_visitor *visit, void *context);
