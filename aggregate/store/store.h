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
    bool is_open, failed;
    int error_number;            // errno at the first failure
    struct interner paths;       // of the arrays that are open
    VECTOR(struct array) arrays; // by the number of the path
    struct arena arena;          // holds all that is read
};

// A box in an array of uint64. Axes that the array lacks are ignored.
struct block {
    size_t start[MAX_AXES], size[MAX_AXES];
};

bool is_hdf5_file(const char *path);
bool store_create(struct store *store, const char *path);
bool store_open(struct store *store, const char *path);
// Returns false if anything has failed.
bool store_close(struct store *store);

// Attributes of the root.
void store_write_number(struct store *store, const char *name, int64_t value);
void store_write_text(struct store *store, const char *name, const char *text);
int64_t store_read_number(struct store *store, const char *name);
const char *store_read_text(struct store *store, const char *name);

// Groups are made as paths need them.
void store_write_table(struct store *store, const struct table_layout *layout, const void *rows, size_t count);
void store_write_texts(struct store *store, const char *path, const char *const *texts, size_t count);
void store_write_bytes(struct store *store, const char *path, const void *bytes, size_t size);
void *store_read_table(struct store *store, const struct table_layout *layout, size_t *count);
const char **store_read_texts(struct store *store, const char *path, size_t *count);

// Makes an empty, compressed array with chunks of that shape, unless it exists.
void store_make_array(struct store *store, const char *path, int axes, const size_t *chunk);
// Grows the array to hold the block, and writes `values` there unless it is NULL. What is never written reads as 0.
// Values start at the corner of a chunk, and no chunk is written twice.
void store_write_block(struct store *store, const char *path, struct block block, const uint64_t *values);
void store_read_block(struct store *store, const char *path, struct block block, uint64_t *values);
// The size of the first axis.
size_t store_length(struct store *store, const char *path);

// "group/name", valid until the store is closed.
const char *store_path(struct store *store, const char *group, const char *name);
