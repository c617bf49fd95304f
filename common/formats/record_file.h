// The framing of records and checkpoints, whose payloads record.h describes: making chunks, and finding them again.
//
// A file is RECORD_MAGIC and then chunks. Each chunk carries checksums, its own position in the file and the name of
// its segment. A reader therefore notices bytes that were changed, dropped, repeated or added, and finds the next whole
// chunk after them. Nothing refers to the file itself, so its bytes may be copied to another file and continued there.
//
// Version 1 files start with "MPIGREC1", and their chunk heads hold only the type and the size. They are still read.
#pragma once

#include "common/base.h"
#include "common/formats/record.h"

#define RECORD_MAGIC "MPIGREC2"

enum { RECORD_MAGIC_SIZE = sizeof RECORD_MAGIC - 1 };

// `size` bytes of payload follow, then zeros up to a multiple of 8. Both checksums are zlib's CRC-32.
struct record_chunk {
    uint32_t type, size;
    uint64_t position;         // of this head in the file
    uint64_t segment_start_ns; // as in the segment's record_process
    uint32_t payload_checksum; // the zeros count too
    uint32_t head_checksum;    // of the fields above
};

// ---- Writing

// Where a file's next chunk goes. For a new file it is {RECORD_MAGIC_SIZE}.
struct record_tail {
    uint64_t position, segment_start_ns;
};

// The bytes that a chunk with this much payload takes.
static inline size_t record_chunk_size(size_t payload_size)
{
    return sizeof(struct record_chunk) + align_up(payload_size, 8);
}

// Fills record_chunk_size(size) bytes at `chunk`, and moves the tail past them. A RECORD_PROCESS starts a new segment.
void record_chunk_make(void *chunk, struct record_tail *tail, enum record_type type, const void *payload, size_t size);

// Adds a chunk to a file that holds at least RECORD_MAGIC and is open with O_RDWR | O_APPEND. The payload is `head`,
// and then `text` with its NUL unless that is NULL. It finds the tail by reading the file, so several processes may add
// to one record, but not to one whose runtime is still writing. Returns false if the chunk was not written whole.
bool record_append_to(int descriptor, enum record_type type, const void *head, size_t size, const char *text);

// ---- Reading

struct chunk {
    uint32_t type;
    size_t size, offset;       // of the payload, and of the chunk in the file as it was written
    const char *payload;       // 8-byte aligned
    uint64_t segment_start_ns; // 0 in a version 1 file
    bool follows_loss;         // chunks that were written just before this one are missing
};

enum record_fault { RECORD_WHOLE, RECORD_CUT_SHORT, RECORD_DAMAGED, RECORD_FOREIGN };

// A walk over the chunks of a file in memory.
struct record_walk {
    char *bytes;
    size_t size, next;
    int version;
    uint64_t expected_position;
    enum record_fault fault; // the first one so far
    size_t fault_offset;
    uint32_t (*checksum)(const void *bytes, size_t size); // of payloads; the caller may set a faster CRC-32
};

// `bytes` is 8-byte aligned. The walk may move a payload within it, to align it.
struct record_walk record_walk_start(char *bytes, size_t size);
// Gives each whole chunk once, in the order in which they were written. Returns false at the end.
bool record_walk_next(struct record_walk *walk, struct chunk *chunk);

// A quick look at a file that may still be growing, which reads no payload. `*offset` starts at 0, and moves past each
// chunk. Returns false at the end, at a damaged head, and for a version 1 file.
bool record_skim(int descriptor, uint64_t *offset, struct record_chunk *head);

// The first and the last chunk of a record. Each returns false if that chunk is not whole, or is of another type.
bool record_read_process(const char *path, struct record_process *process);
bool record_read_end(const char *path, struct record_end *end);
