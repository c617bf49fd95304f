// One process's part of a rank record while it is read, and the readers of its chunks that have files of their own.
#pragma once

#include "aggregate/merge/places.h"
#include "aggregate/merge/record_chunks.h"

// What is left of a payload. Taking too much gives NULL.
struct cursor {
    const char *next;
    size_t left;
};

struct segment {
    struct merger *merger;
    struct places *places;
    struct record_chunks *file;
    const struct chunk *chunk; // the one being read
    struct cursor rest;        // of that chunk
    bool is_ranks_own;
    bool is_helper; // one of the distribution's helper programs, which cannot fail a run
    enum { KEEPS_DEFAULT, KEEPS_ALL, KEEPS_FINDINGS } kept;
    size_t first_property; // of this record, in the merger's list
    struct map objects;    // by module id
    struct map findings;   // the latest chunk, by id
    struct map counts;     // the latest record_finding_count, by id
    struct event_map events;
    struct part_row part;
    bool has_greatest_heap; // of the rank's processes so far
    bool has_timeline;      // the rank's first clock is this one
    uint64_t slice_count, wait_count, message_count, sample_count;
    VECTOR(struct wait_row) waits; // in the order of their chunks; with no path if one has no row
    number_list contexts;          // the present profile's, as rows
};

// Notes that the present chunk is, and returns false.
bool damaged(struct segment *segment);
place to_place(struct segment *segment, code_ref ref);
int64_t to_function(struct segment *segment, code_ref entry);

const void *take(struct cursor *cursor, size_t size);
const char *take_text(struct cursor *cursor);
const struct record_stack *take_stack(struct segment *segment, frame_list *frames);
// "dot (cg.c:72) < main (cg.c:130)", from the frame `first`.
const char *path_of(struct segment *segment, const frame_list *stack, size_t first);

size_t row_number(struct segment *segment, enum ledger_id id, const void *row);
// `numbers` are the row's fixed columns and then its costs, which is how every kind of record row ends.
bool add_numbers(struct segment *segment, enum ledger_id id, size_t row, const uint64_t *numbers);
#define NUMBERS_FROM(row, member) ((const uint64_t *)(row) + offsetof(__typeof__(*(row)), member) / sizeof(uint64_t))

// Takes one row, or the head of a payload, and returns false for damage.
typedef bool chunk_reading(struct segment *segment, const void *head);

// record_time.c
chunk_reading read_clock, read_wait, read_sample, read_blocked, read_timeline_wait, read_timeline_message,
    read_timeline_slice;
// record_heap.c
chunk_reading read_heap, read_heap_stack;
