// Whole buffers to and from zlib's format, which ELF sections and HDF5 chunks use (library target `compression`).
#pragma once

#include "common/base.h"

// False unless the stream is sound and holds exactly `size` bytes.
bool inflate_exactly(const void *packed, size_t packed_size, void *bytes, size_t size);

// The same for Zstandard, which ELF sections may use instead.
bool unzstd_exactly(const void *packed, size_t packed_size, void *bytes, size_t size);

// zlib's CRC-32, several times as fast.
uint32_t crc32_quickly(const void *bytes, size_t size);

// At the fastest level. Returns the packed size, or 0 if it needs more than `capacity`.
size_t deflate_quickly(const void *bytes, size_t size, void *packed, size_t capacity);
