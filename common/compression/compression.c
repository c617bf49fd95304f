// libdeflate does zlib's format about three times as fast as zlib.
#include "common/compression/compression.h"

#include <libdeflate.h>
#include <zstd.h>

bool inflate_exactly(const void *packed, size_t packed_size, void *bytes, size_t size)
{
    struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
    bool is_whole =
        state && libdeflate_zlib_decompress(state, packed, packed_size, bytes, size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(state);
    return is_whole;
}

bool unzstd_exactly(const void *packed, size_t packed_size, void *bytes, size_t size)
{
    size_t result = ZSTD_decompress(bytes, size, packed, packed_size);
    return !ZSTD_isError(result) && result == size;
}

size_t deflate_quickly(const void *bytes, size_t size, void *packed, size_t capacity)
{
    static _Thread_local struct libdeflate_compressor *state;
    state = state ? state : libdeflate_alloc_compressor(1);
    return state ? libdeflate_zlib_compress(state, bytes, size, packed, capacity) : 0;
}

uint32_t crc32_quickly(const void *bytes, size_t size)
{
    return libdeflate_crc32(0, bytes, size);
}
