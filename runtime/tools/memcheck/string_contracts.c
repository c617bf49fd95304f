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

static void search_string(struct string_call *call, char *(*search)(const char *text, const char *sought))
{
    const char *text = (const char *)call->arguments[0];
    uint64_t length = read_string(call, call->arguments[1], UNBOUNDED, READ_DECIDING);
    struct string_read *read = add_read(call, call->arguments[0], UNBOUNDED, READ_DECIDING);
    const char *found = search(text, (const char *)call->arguments[1]);
    read->size = found ? found - text + length : strlen(text) + 1;
}

static void contract_strstr(struct string_call *call)
{
    search_string(call, strstr);
}

// As the C locale folds letters. Another may find a match sooner.
static void contract_strcasestr(struct string_call *call)
{
    search_string(call, strcasestr);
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

// A function with its wide twin, or with the variant that _FORTIFY_SOURCE calls.
// clang-format off
#define WITH_WIDE(name, wide_name, arguments, contract, traits) \
    {#name, arguments, contract_##contract, traits}, {#wide_name, arguments, contract_##contract, (traits) | TRAIT_WIDE}
#define WITH_CHECKED(name, arguments, contract, traits) \
    {#name, arguments, contract_##contract, traits}, {"__" #name "_chk", arguments, contract_##contract, traits}

// The functions that are not here, such as strdup, strtok and __strcpy_chk, are plain C over these.
const struct string_function string_functions[] = {
    WITH_CHECKED(memmove, "ppn", memcpy, 0),
    WITH_CHECKED(memcpy, "ppn", memcpy, TRAIT_NO_OVERLAP),
    WITH_CHECKED(mempcpy, "ppn", memcpy, TRAIT_NO_OVERLAP),
    WITH_CHECKED(memset, "pvn", memset, 0),
    WITH_CHECKED(wmemset, "pvn", memset, TRAIT_WIDE),
    WITH_WIDE(strcpy, wcscpy, "pp", strcpy, TRAIT_NO_OVERLAP),
    WITH_WIDE(stpcpy, wcpcpy, "pp", strcpy, TRAIT_NO_OVERLAP),
    WITH_WIDE(strncpy, wcsncpy, "ppn", strncpy, TRAIT_NO_OVERLAP),
    WITH_WIDE(stpncpy, wcpncpy, "ppn", strncpy, TRAIT_NO_OVERLAP),
    WITH_WIDE(strcat, wcscat, "pp", strcat, TRAIT_NO_OVERLAP),
    WITH_WIDE(strncat, wcsncat, "ppn", strncat, TRAIT_NO_OVERLAP),
    WITH_WIDE(strlen, wcslen, "p", strlen, 0),
    WITH_WIDE(strnlen, wcsnlen, "pn", strnlen, 0),
    WITH_WIDE(strchr, wcschr, "pc", strchr, 0),
    WITH_WIDE(strrchr, wcsrchr, "pc", strrchr, 0),
    WITH_WIDE(memchr, wmemchr, "pcn", memchr, 0),
    WITH_WIDE(memcmp, wmemcmp, "ppn", memcmp, 0),
    WITH_WIDE(strcmp, wcscmp, "pp", strcmp, 0),
    WITH_WIDE(strncmp, wcsncmp, "ppn", strncmp, 0),
    {"bzero", "pn", contract_bzero, 0},
    {"strchrnul", "pc", contract_strchr, 0},
    {"rawmemchr", "pc", contract_rawmemchr, 0},
    {"memrchr", "pcn", contract_memrchr, 0},
    {"strspn", "pp", contract_strspn, TRAIT_NEEDS_LIBC},
    {"strcspn", "pp", contract_strcspn, TRAIT_NEEDS_LIBC},
    {"strpbrk", "pp", contract_strcspn, TRAIT_NEEDS_LIBC},
    {"strstr", "pp", contract_strstr, TRAIT_NEEDS_LIBC},
    {"strcasestr", "pp", contract_strcasestr, TRAIT_NEEDS_LIBC},
    {"__memcmpeq", "ppn", contract_memcmp, 0},
    {"strcasecmp", "pp", contract_strcasecmp, 0},
    {"strcasecmp_l", "pp", contract_strcasecmp, 0},
    {"strncasecmp", "ppn", contract_strncasecmp, 0},
    {"strncasecmp_l", "ppn", contract_strncasecmp, 0},
};
// clang-format on
const size_t string_function_count = COUNT_OF(string_functions);
