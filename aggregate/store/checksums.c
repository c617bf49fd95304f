// The checksums of run.h5 that HDF5 does not compute for us: those of the chunks that we filter ourselves, and those of
// texts, which lie in HDF5's global heap and have none there.
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "aggregate/store/internal.h"

// In ones' complement, where only a sum of zeros is 0.
static uint64_t fold(uint64_t sum)
{
    return sum ? (sum - 1) % UINT16_MAX + 1 : 0;
}

uint32_t fletcher32(const uint8_t *bytes, size_t size)
{
    enum { BYTES_BETWEEN_FOLDS = 1 << 16 };
    uint64_t low = 0;
    uint64_t high = 0;
    for (size_t i = 0; i < size;) {
        for (size_t end = min_u64(i + BYTES_BETWEEN_FOLDS, size); i < end; i += 2) {
            low += bytes[i] << 8 | (i + 1 < size ? bytes[i + 1] : 0);
            high += low;
        }
        low = fold(low);
        high = fold(high);
    }
    return high << 16 | low;
}

static bool is_text(hid_t type)
{
    return H5Tget_class(type) == H5T_STRING && H5Tis_variable_str(type) > 0;
}

bool text_checksum(hid_t type, const void *items, size_t count, int64_t *checksum)
{
    VECTOR(size_t) offsets = {0};
    if (is_text(type))
        *VECTOR_PUSH(&offsets) = 0;
    int members = H5Tget_class(type) == H5T_COMPOUND ? H5Tget_nmembers(type) : 0;
    for (int i = 0; i < members; i++) {
        hid_t member = H5Tget_member_type(type, i);
        if (is_text(member))
            *VECTOR_PUSH(&offsets) = H5Tget_member_offset(type, i);
        H5Tclose(member);
    }
    uLong sum = 0;
    size_t item_size = H5Tget_size(type);
    for (size_t item = 0; item < count; item++) {
        for (size_t i = 0; i < offsets.count; i++) {
            const char *text = NULL;
            memcpy((void *)&text, (const char *)items + item * item_size + offsets.items[i], sizeof text);
            text = text ? text : "";
            sum = crc32_z(sum, (const Bytef *)text, strlen(text) + 1);
        }
    }
    free(offsets.items);
    *checksum = (int64_t)sum;
    return offsets.count > 0;
}
