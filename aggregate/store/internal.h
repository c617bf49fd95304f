// What the files of this folder share. They are the only ones that call HDF5.
#pragma once

#include <hdf5.h>

#include "aggregate/store/store.h"

// A dataset that holds texts has this attribute. A text attribute NAME has one called NAME_crc32.
#define TEXT_CHECKSUM "text_crc32"
#define CHECKSUM_SUFFIX "_crc32"

// ---- store.c

// Passes on the result of a call, and remembers a failure.
hid_t store_checked(struct store *store, hid_t result);
// Returns the number of axes.
int store_read_shape(struct store *store, hid_t dataset, hsize_t shape[MAX_AXES]);
// Reads a whole list as items of `type`, which it closes.
void *store_read_list(struct store *store, const char *path, hid_t type, size_t *count);
// The dataset stays open until the store is closed.
hid_t store_open_array(struct store *store, const char *path);

// ---- chunks.c

// Room for CHUNK_VALUES, which the next chunk_write() takes.
uint64_t *chunk_buffer(struct store *store);
// The chunk has `count` values, in items of `item_words`. The dataset must stay open until chunks_finish().
void chunk_write(struct store *store, hid_t dataset, const hsize_t offset[MAX_AXES], size_t count, size_t item_words);
void chunks_finish(struct store *store);

// ---- checksums.c

// HDF5's Fletcher-32, which its filter appends to a chunk in little-endian order.
uint32_t fletcher32(const uint8_t *bytes, size_t size);
// The CRC-32 of the variable-length strings in a list, item by item and each with its NUL. Returns false if items of
// this type hold none.
bool text_checksum(hid_t type, const void *items, size_t count, int64_t *checksum);
