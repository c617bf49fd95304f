// The few HDF5 operations that mpigrind needs. A failure is remembered and makes later calls do nothing, so callers
// check once, at the end; a failed read gives zeros or no rows.
#pragma once

#include "aggregate/store/schema.h"
#include "aggregate/support/interner.h"

enum { MAX_AXES = 3, CHUNK_VALUES = 8192 };

struct array {
    int64_t dataset;
    size_t chunk[MAX_AXES]; // if it is being written; 1 on the axes that it lacks
};

struct store {
    int64_t file;
    uint64_t file_size; // if it is being read
    bool is_open, failed;
    int error_number;            // errno at the first failure
    struct interner paths;       // of the arrays that are open
    VECTOR(struct array) arrays; // by the number of the path
    struct arena arena;          // holds all that is read
    struct pending_chunks *pending;
};

// A box in an array of uint64. Axes that the array lacks are ignored.
struct block {
    size_t start[MAX_AXES], size[MAX_AXES];
};

bool is_hdf5_file(const char *path);
bool store_create(struct store *store, const char *path);
// Whether a file can be read with no hang or crash, and all its checksums are right. It reads the whole file. One of an
// unknown format version is sound if that version can be read.
bool store_is_sound(const char *path);
// For a file that is sound, or that this process has just written.
bool store_open(struct store *store, const char *path);
// Returns false if anything has failed.
bool store_close(struct store *store);

// Attributes of the root.
void store_write_number(struct store *store, const char *name, int64_t value);
void store_write_text(struct store *store, const char *name, const char *text);
bool store_has_attribute(struct store *store, const char *name);
int64_t store_read_number(struct store *store, const char *name);
const char *store_read_text(struct store *store, const char *name);

// Groups are made as paths need them.
void store_write_table(struct store *store, const struct table_layout *layout, const void *rows, size_t count);
void store_write_texts(struct store *store, const char *path, const char *const *texts, size_t count);
void store_write_bytes(struct store *store, const char *path, const void *bytes, size_t size);
// A field that the file lacks, as one of an older version may, reads as 0 or "".
void *store_read_table(struct store *store, const struct table_layout *layout, size_t *count);
const char **store_read_texts(struct store *store, const char *path, size_t *count);
const void *store_read_bytes(struct store *store, const char *path, size_t *size);
bool store_has(struct store *store, const char *path);
// How many members a group has; 0 if there is no such group.
size_t store_group_size(struct store *store, const char *group);
// For a group whose members store_write_bytes() wrote: copies those that `to` lacks.
void store_copy_missing_bytes(struct store *to, struct store *from, const char *group);

// Makes an empty, compressed array with chunks of that shape, unless it exists. A chunk has at most CHUNK_VALUES.
void store_make_array(struct store *store, const char *path, int axes, const size_t *chunk);
// Grows the array to hold the block, and writes `values` there unless it is NULL. What is never written reads as 0.
// Values start at the corner of a chunk, and no chunk is written twice. On a third axis, both have a size of 1.
void store_write_block(struct store *store, const char *path, struct block block, const uint64_t *values);
void store_read_block(struct store *store, const char *path, struct block block, uint64_t *values);
// Reads `count` rows of a ledger's list or matrix on all cores, one column after another. `start` is a multiple of
// CHUNK_VALUES. It is only for a file that this version has written, whose chunks it knows.
void store_read_columns(struct store *store, const char *path, size_t start, size_t count, size_t columns,
                        uint64_t *values);

// "group/name", valid until the store is closed.
const char *store_path(struct store *store, const char *group, const char *name);
