// The decoder refuses overlong forms and surrogates, and also U+FFFE and U+FFFF, which XML forbids.
#include "common/formats/utf8.h"

#include "common/compare.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

uint32_t next_character(const char **text)
{
    static const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)(*text)++;
    if (bytes[0] < 0x80)
        return bytes[0];
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return INVALID_CHARACTER;
    int more = bytes[0] >= 0xf0 ? 3 : bytes[0] >= 0xe0 ? 2 : 1;
    uint32_t character = bytes[0] & (0x3f >> more);
    for (int i = 1; i <= more; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return INVALID_CHARACTER;
        character = character << 6 | (bytes[i] & 0x3f);
    }
    bool is_surrogate = character >= 0xd800 && character < 0xe000;
    if (character < smallest[more] || character > 0x10ffff || is_surrogate || (character | 1) == 0xffff)
        return INVALID_CHARACTER;
    *text += more;
    return character;
}

size_t byte_order_mark_size(const char *text)
{
    return has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
}
