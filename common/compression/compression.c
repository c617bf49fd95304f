// The two calls, for either library.
#include "common/compression/compression.h"

#ifdef HAS_LIBDEFLATE
#include <libdeflate.h>

bool inflate_exactly(const void *packed, size_t packed_size, void *bytes, size_t size)
{
    struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
    bool is_whole =
        state && libdeflate_zlib_decompress(state, packed, packed_size, bytes, size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(state);
    return is_whole;
}

size_t deflate_quickly(const void *bytes, size_t size, void *packed, size_t capacity)
{
    static struct libdeflate_compressor *state;
    state = state ? state : libdeflate_alloc_compressor(1);
    return state ? libdeflate_zlib_compress(state, bytes, size, packed, capacity) : 0;
}

#else
#include <zlib.h>

bool inflate_exactly(const void *packed, size_t packed_size, void *bytes, size_t size)
{
    uLongf length = size;
    return uncompress(bytes, &length, packed, packed_size) == Z_OK && length == size;
}

size_t deflate_quickly(const void *bytes, size_t size, void *packed, size_t capacity)
{
    uLongf length = capacity;
    return compress2(packed, &length, bytes, size, Z_BEST_SPEED) == Z_OK ? length : 0;
}
#endif
