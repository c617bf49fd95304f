// The contracts of the string and memory functions. Each serves a function and its wide twin, and measures with the
// runtime's own libc.
#include "runtime/tools/memcheck/string_contracts.h"

#include <string.h>
#include <wchar.h>

#define UNBOUNDED UINT64_MAX

static uint64_t bytes_of(const struct string_call *call, uint64_t units)
{
    uint64_t bytes;
    return __builtin_mul_overflow(units, call->width, &bytes) ? UNBOUNDED : bytes;
}

static uint32_t character(const struct string_call *call)
{
    return call->width == 1 ? (uint8_t)call->arguments[1] : (uint32_t)call->arguments[1];
}

static inline uint32_t unit_at(const struct string_call *call, uint64_t start, uint64_t index)
{
    return call->width == 1 ? ((const uint8_t *)start)[index] : ((const uint32_t *)start)[index];
}

static struct string_read *add_read(struct string_call *call, uint64_t start, uint64_t units, enum read_use use)
{
    struct string_read *read = &call->effects.reads[call->effects.read_count++];
    *read = (struct string_read){.start = start, .size = bytes_of(call, units), .use = use};
    // What follows may fault, and this must be in memory by then.
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return read;
}

// The read stopped at the unit `index`, or ran to `limit`.
static void stop_read(const struct string_call *call, struct string_read *read, uint64_t index, uint64_t limit)
{
    read->size = bytes_of(call, index < limit ? index + 1 : limit);
}

// Reads a string to its terminator or `limit`, and returns its length.
static uint64_t read_string(struct string_call *call, uint64_t start, uint64_t limit, enum read_use use)
{
    struct string_read *read = add_read(call, start, limit, use);
    uint64_t length;
    if (call->width == 1)
        length = limit == UNBOUNDED ? strlen((const char *)start) : strnlen((const char *)start, limit);
    else
        length = wcsnlen((const wchar_t *)start, min_u64(limit, PTRDIFF_MAX / sizeof(wchar_t)));
    stop_read(call, read, length, limit);
    return length;
}

static void write_units(struct string_call *call, uint64_t offset, uint64_t copied, uint64_t written)
{
    struct string_effects *effects = &call->effects;
    effects->kept = bytes_of(call, offset);
    effects->to = call->arguments[0] + effects->kept;
    effects->from = call->arguments[1];
    effects->copied = bytes_of(call, copied);
    effects->written = bytes_of(call, written);
}

// ---- Writing

void contract_memcpy(struct string_call *call)
{
    add_read(call, call->arguments[1], call->arguments[2], READ_COPIED);
    write_units(call, 0, call->arguments[2], call->arguments[2]);
}

void contract_memset(struct string_call *call)
{
    write_units(call, 0, 0, call->arguments[2]);
}

static void contract_bzero(struct string_call *call)
{
    write_units(call, 0, 0, call->arguments[1]);
}

static void contract_strcpy(struct string_call *call)
{
    uint64_t length = read_string(call, call->arguments[1], UNBOUNDED, READ_SEARCHED);
    write_units(call, 0, length, length + 1);
}

static void contract_strncpy(struct string_call *call)
{
    write_units(call, 0, read_string(call, call->arguments[1], call->arguments[2], READ_SEARCHED), call->arguments[2]);
}

static void append(struct string_call *call, uint64_t limit)
{
    uint64_t offset = read_string(call, call->arguments[0], UNBOUNDED, READ_SEARCHED);
    uint64_t length = read_string(call, call->arguments[1], limit, READ_SEARCHED);
    write_units(call, offset, length, length + 1);
}

static void contract_strcat(struct string_call *call)
{
    append(call, UNBOUNDED);
}

static void contract_strncat(struct string_call *call)
{
    append(call, call->arguments[2]);
}

// ---- Searching

static void contract_strlen(struct string_call *call)
{
    read_string(call, call->arguments[0], UNBOUNDED, READ_SEARCHED);
}

static void contract_strnlen(struct string_call *call)
{
    read_string(call, call->arguments[0], call->arguments[1], READ_SEARCHED);
}

static uint64_t index_of(const struct string_call *call, const void *found)
{
    return found ? ((uint64_t)found - call->arguments[0]) / call->width : UNBOUNDED;
}

static void contract_strchr(struct string_call *call)
{
    const void *start = (const void *)call->arguments[0];
    struct string_read *read = add_read(call, call->arguments[0], UNBOUNDED, READ_SEARCHED);
    read->sought[1] = character(call);
    const void *found = call->width == 1 ? (const void *)strchrnul(start, (int)character(call))
                                         : (const void *)wcschrnul(start, (wchar_t)character(call));
    stop_read(call, read, index_of(call, found), UNBOUNDED);
}

static void contract_strrchr(struct string_call *call)
{
    contract_strlen(call);
    call->effects.reads[0].sought[1] = character(call);
}

static struct string_read *add_search(struct string_call *call, uint64_t limit)
{
    struct string_read *read = add_read(call, call->arguments[0], limit, READ_SEARCHED);
    read->sought[0] = read->sought[1] = character(call);
    return read;
}

static void search_forwards(struct string_call *call, uint64_t limit)
{
    const void *start = (const void *)call->arguments[0];
    struct string_read *read = add_search(call, limit);
    uint64_t units = min_u64(limit, PTRDIFF_MAX / sizeof(wchar_t));
    const void *found =
        call->width == 1 ? memchr(start, (int)character(call), units) : wmemchr(start, (wchar_t)character(call), units);
    stop_read(call, read, index_of(call, found), limit);
}

static void contract_memchr(struct string_call *call)
{
    search_forwards(call, call->arguments[2]);
}

static void contract_rawmemchr(struct string_call *call)
{
    search_forwards(call, UNBOUNDED);
}

static void contract_memrchr(struct string_call *call)
{
    struct string_read *read = add_search(call, call->arguments[2]);
    const void *found = memrchr((const void *)read->start, (int)character(call), read->size);
    if (found) {
        read->size -= (uint64_t)found - read->start;
        read->start = (uint64_t)found;
    }
}

static void span_over_set(struct string_call *call, size_t (*span)(const char *, const char *), bool empty_set_stops)
{
    if (!read_string(call, call->arguments[1], UNBOUNDED, READ_DECIDING) && empty_set_stops)
        return;
    struct string_read *read = add_read(call, call->arguments[0], UNBOUNDED, READ_DECIDING);
    stop_read(call, read, span((const char *)call->arguments[0], (const char *)call->arguments[1]), UNBOUNDED);
}

static void contract_strspn(struct string_call *call)
{
    span_over_set(call, strspn, true);
}

static void contract_strcspn(struct string_call *call)
{
    span_over_set(call, strcspn, false);
}

static void contract_strstr(struct string_call *call)
{
    const char *text = (const char *)call->arguments[0];
    uint64_t length = read_string(call, call->arguments[1], UNBOUNDED, READ_DECIDING);
    struct string_read *read = add_read(call, call->arguments[0], UNBOUNDED, READ_DECIDING);
    const char *found = strstr(text, (const char *)call->arguments[1]);
    read->size = found ? found - text + length : strlen(text) + 1;
}

// ---- Comparing. Nothing after the first difference counts.

static void begin_comparison(struct string_call *call, uint64_t limit)
{
    add_read(call, call->arguments[0], limit, READ_DECIDING);
    add_read(call, call->arguments[1], limit, READ_DECIDING);
}

static void stop_comparison(struct string_call *call, uint64_t index, uint64_t limit)
{
    stop_read(call, &call->effects.reads[0], index, limit);
    stop_read(call, &call->effects.reads[1], index, limit);
}

void contract_memcmp(struct string_call *call)
{
    enum { PIECE = 64 };
    const char *left = (const char *)call->arguments[0], *right = (const char *)call->arguments[1];
    uint64_t limit = call->arguments[2], size = bytes_of(call, limit), same = 0;
    begin_comparison(call, limit);
    while (size - same >= PIECE && !memcmp(left + same, right + same, PIECE))
        same += PIECE;
    while (same < size && left[same] == right[same])
        same++;
    stop_comparison(call, same / call->width, limit);
}

// The guest's locale may fold more letters. The comparison then goes on beyond what is checked.
static inline uint32_t folded(uint32_t unit)
{
    return unit - 'A' <= 'Z' - 'A' ? unit + ('a' - 'A') : unit;
}

// The index of the first word in which the strings differ or end, or of one before it. It stays within their pages.
static uint64_t skip_equal_words(uint64_t left, uint64_t right, uint64_t limit)
{
    enum { WORD = sizeof(uint64_t), SMALLEST_PAGE = 4096 };
    const uint64_t ones = 0x0101010101010101;
    uint64_t index = 0, a, b;
    limit = min_u64(limit, SMALLEST_PAGE - max_u64(left % SMALLEST_PAGE, right % SMALLEST_PAGE));
    for (; index + WORD <= limit; index += WORD) {
        memcpy(&a, (const char *)left + index, WORD);
        memcpy(&b, (const char *)right + index, WORD);
        if (a != b || (a - ones) & ~a & ones << 7)
            break;
    }
    return index;
}

static inline void compare_strings(struct string_call *call, uint64_t limit, bool folds)
{
    begin_comparison(call, limit);
    uint64_t index = skip_equal_words(call->arguments[0], call->arguments[1], bytes_of(call, limit)) / call->width;
    for (; index < limit; index++) {
        uint32_t left = unit_at(call, call->arguments[0], index), right = unit_at(call, call->arguments[1], index);
        if (!left || (folds ? folded(left) != folded(right) : left != right))
            break;
    }
    stop_comparison(call, index, limit);
}

static void contract_strcmp(struct string_call *call)
{
    compare_strings(call, UNBOUNDED, false);
}

static void contract_strncmp(struct string_call *call)
{
    compare_strings(call, call->arguments[2], false);
}

static void contract_strcasecmp(struct string_call *call)
{
    compare_strings(call, UNBOUNDED, true);
}

static void contract_strncasecmp(struct string_call *call)
{
    compare_strings(call, call->arguments[2], true);
}

// The functions that are not here, such as strdup, strtok and __strcpy_chk, are plain C over these.
const struct string_function string_functions[] = {
    {"memmove", "ppn", contract_memcpy, 0},
    {"__memmove_chk", "ppn", contract_memcpy, 0},
    {"memcpy", "ppn", contract_memcpy, TRAIT_NO_OVERLAP},
    {"__memcpy_chk", "ppn", contract_memcpy, TRAIT_NO_OVERLAP},
    {"mempcpy", "ppn", contract_memcpy, TRAIT_NO_OVERLAP},
    {"__mempcpy_chk", "ppn", contract_memcpy, TRAIT_NO_OVERLAP},
    {"memset", "pvn", contract_memset, 0},
    {"__memset_chk", "pvn", contract_memset, 0},
    {"wmemset", "pvn", contract_memset, TRAIT_WIDE},
    {"__wmemset_chk", "pvn", contract_memset, TRAIT_WIDE},
    {"bzero", "pn", contract_bzero, 0},
    {"strcpy", "pp", contract_strcpy, TRAIT_NO_OVERLAP},
    {"stpcpy", "pp", contract_strcpy, TRAIT_NO_OVERLAP},
    {"wcscpy", "pp", contract_strcpy, TRAIT_NO_OVERLAP | TRAIT_WIDE},
    {"wcpcpy", "pp", contract_strcpy, TRAIT_NO_OVERLAP | TRAIT_WIDE},
    {"strncpy", "ppn", contract_strncpy, TRAIT_NO_OVERLAP},
    {"stpncpy", "ppn", contract_strncpy, TRAIT_NO_OVERLAP},
    {"wcsncpy", "ppn", contract_strncpy, TRAIT_NO_OVERLAP | TRAIT_WIDE},
    {"wcpncpy", "ppn", contract_strncpy, TRAIT_NO_OVERLAP | TRAIT_WIDE},
    {"strcat", "pp", contract_strcat, TRAIT_NO_OVERLAP},
    {"wcscat", "pp", contract_strcat, TRAIT_NO_OVERLAP | TRAIT_WIDE},
    {"strncat", "ppn", contract_strncat, TRAIT_NO_OVERLAP},
    {"wcsncat", "ppn", contract_strncat, TRAIT_NO_OVERLAP | TRAIT_WIDE},
    {"strlen", "p", contract_strlen, 0},
    {"wcslen", "p", contract_strlen, TRAIT_WIDE},
    {"strnlen", "pn", contract_strnlen, 0},
    {"wcsnlen", "pn", contract_strnlen, TRAIT_WIDE},
    {"strchr", "pc", contract_strchr, 0},
    {"strchrnul", "pc", contract_strchr, 0},
    {"wcschr", "pc", contract_strchr, TRAIT_WIDE},
    {"strrchr", "pc", contract_strrchr, 0},
    {"wcsrchr", "pc", contract_strrchr, TRAIT_WIDE},
    {"memchr", "pcn", contract_memchr, 0},
    {"wmemchr", "pcn", contract_memchr, TRAIT_WIDE},
    {"rawmemchr", "pc", contract_rawmemchr, 0},
    {"memrchr", "pcn", contract_memrchr, 0},
    {"strspn", "pp", contract_strspn, 0},
    {"strcspn", "pp", contract_strcspn, 0},
    {"strpbrk", "pp", contract_strcspn, 0},
    {"strstr", "pp", contract_strstr, 0},
    {"memcmp", "ppn", contract_memcmp, 0},
    {"__memcmpeq", "ppn", contract_memcmp, 0},
    {"wmemcmp", "ppn", contract_memcmp, TRAIT_WIDE},
    {"strcmp", "pp", contract_strcmp, 0},
    {"wcscmp", "pp", contract_strcmp, TRAIT_WIDE},
    {"strncmp", "ppn", contract_strncmp, 0},
    {"wcsncmp", "ppn", contract_strncmp, TRAIT_WIDE},
    {"strcasecmp", "pp", contract_strcasecmp, 0},
    {"strcasecmp_l", "pp", contract_strcasecmp, 0},
    {"strncasecmp", "ppn", contract_strncasecmp, 0},
    {"strncasecmp_l", "ppn", contract_strncasecmp, 0},
};
const size_t string_function_count = COUNT_OF(string_functions);
