// Reading and writing shadow bytes, with their two side tables: the exact bits of partly defined bytes, and an origin
// for each 4 bytes. Threads race here only where the program does, because no write strays outside its range.
#include "runtime/services/shadow/shadow.h"

#include "runtime/services/shadow/page_map.h"
#include "runtime/services/shadow/value_origins.h"

enum {
    PAGE_GRANULE = 4096,
    ORIGIN_GRANULE = sizeof(origin_id),
    WORD = sizeof(uint64_t),
    STRIDE = 4 * WORD,
    DEFINEDNESS = SHADOW_DEFINEDNESS,
    // A range up to this size is used without asking whether it is mirrored: if it is not, a fault maps its shadow.
    SHORT_RANGE = 4096,
};

typedef uint64_t shadow_word __attribute__((aligned(1), may_alias));

static struct page_map page_states, shared_pages;
static struct sparse partial_bits, origins;

static inline uint64_t repeated(uint8_t byte)
{
    return byte * 0x0101010101010101;
}

static inline uint64_t union_of_stride(const uint8_t *shadow)
{
    const shadow_word *words = (const shadow_word *)shadow;
    return words[0] | words[1] | words[2] | words[3];
}

// ---- Pages

enum page_state page_state_run(uint64_t start, uint64_t end, uint64_t *run_end)
{
    *run_end = end;
    if (start >= SPARSE_SIZE)
        return PAGE_ABSENT;
    uint64_t last = min_u64(end, SPARSE_SIZE), stop = page_map_run_end(&page_states, start, last);
    if (stop < last)
        *run_end = stop;
    return page_map_get(&page_states, start);
}

void page_state_set(uint64_t start, uint64_t end, enum page_state state)
{
    if (start < SPARSE_SIZE)
        page_map_set(&page_states, start, min_u64(end, SPARSE_SIZE), state);
}

void page_set_shared(uint64_t start, uint64_t end, bool is_shared)
{
    page_map_set(&shared_pages, align_down(start, PAGE_MAP_GRANULE), align_up(end, PAGE_MAP_GRANULE), is_shared);
}

bool page_is_shared(uint64_t address)
{
    return page_map_get(&shared_pages, address);
}

// The table of exact bits is each process's own, so a partly defined byte that others can see counts as defined.
static inline bool can_be_partial(uint64_t address)
{
    return !page_is_shared(address);
}

static inline bool is_short(uint64_t start, uint64_t size)
{
    return LIKELY(size <= SHORT_RANGE && start <= GUEST_WINDOW_END - SHORT_RANGE);
}

// Splits off the first bytes of a range that all have shadow, or that all have none. Returns which.
static bool take_run(uint64_t start, uint64_t size, uint64_t *length)
{
    *length = size;
    if (is_short(start, size))
        return true;
    if (start >= SPARSE_SIZE)
        return false;
    uint64_t run_end;
    enum page_state state = page_state_run(start, start + min_u64(size, SPARSE_SIZE - start), &run_end);
    *length = run_end - start;
    return state == PAGE_MIRRORED;
}

static inline bool has_shadow(uint64_t start, uint64_t size)
{
    uint64_t length;
    return is_short(start, size) || (take_run(start, size, &length) && length == size);
}

typedef void run_action(uint64_t start, uint64_t size, uint8_t value);

static inline void each_run(uint64_t start, uint64_t size, run_action *action, uint8_t value)
{
    if (is_short(start, size)) {
        action(start, size, value);
        return;
    }
    for (uint64_t length; size; start += length, size -= length)
        if (take_run(start, size, &length))
            action(start, length, value);
}

// ---- Origins

static inline bool tracks_origins(void)
{
    return UNLIKELY(process.options.track_origins != ORIGINS_NO);
}

origin_id shadow_origin(uint64_t address)
{
    bool has_one = tracks_origins() ? address < SPARSE_SIZE : shadow_find(address, 1, SHADOW_TRACED) == 0;
    return has_one ? sparse_word(&origins, align_down(address, ORIGIN_GRANULE)) : 0;
}

static void trace_run(uint64_t start, uint64_t size, uint8_t flag)
{
    for (uint8_t *shadow = shadow_of(start); shadow < shadow_of(start + size); shadow++)
        if (*shadow & SHADOW_UNDEFINED)
            *shadow |= flag;
}

static void fill_origins(uint64_t start, uint64_t size, origin_id origin)
{
    if (size && start < SPARSE_SIZE) {
        uint64_t end = start + min_u64(size, SPARSE_SIZE - start);
        sparse_fill(&origins, align_down(start, ORIGIN_GRANULE), align_up(end, ORIGIN_GRANULE), origin);
    }
}

void shadow_set_origin(uint64_t start, uint64_t size, origin_id origin)
{
    if (tracks_origins()) {
        fill_origins(start, size, origin);
    } else if (UNLIKELY(origin)) {
        fill_origins(start, size, origin);
        each_run(start, size, trace_run, SHADOW_TRACED);
    }
}

static void copy_origin(uint64_t to, uint64_t from)
{
    sparse_set_word(&origins, align_down(to, ORIGIN_GRANULE), shadow_origin(from));
}

// ---- Searching

static inline uint64_t find_in_run(const uint8_t *shadow, uint64_t size, uint8_t flags)
{
    uint64_t mask = repeated(flags), at = 0;
    if (size >= WORD) {
        while (at + STRIDE <= size && !(union_of_stride(shadow + at) & mask))
            at += STRIDE;
        while (at + WORD <= size && !(*(const shadow_word *)(shadow + at) & mask))
            at += WORD;
        if (at + WORD > size && !(*(const shadow_word *)(shadow + size - WORD) & mask))
            return size;
    }
    while (at < size && !(shadow[at] & flags))
        at++;
    return at;
}

__attribute__((noinline)) static uint64_t find_in_runs(uint64_t start, uint64_t size, uint8_t flags)
{
    for (uint64_t at = 0, length; at < size; at += length) {
        uint64_t found;
        if (take_run(start + at, size - at, &length))
            found = find_in_run(shadow_of(start + at), length, flags);
        else
            found = flags & SHADOW_NO_ACCESS ? 0 : length;
        if (found < length)
            return at + found;
    }
    return size;
}

uint64_t shadow_find(uint64_t start, uint64_t size, uint8_t flags)
{
    return is_short(start, size) ? find_in_run(shadow_of(start), size, flags) : find_in_runs(start, size, flags);
}

uint64_t shadow_find_unaddressable(uint64_t start, uint64_t size)
{
    uint64_t at = 0;
    while ((at += shadow_find(start + at, size - at, SHADOW_NO_READ)) < size) {
        if (!has_shadow(start + at, 1) || *shadow_of(start + at) == SHADOW_NO_ACCESS)
            return at;
        // Past a run of pending bytes, which ends at the latest where its page does.
        uint64_t stop = min_u64(size, at + PAGE_GRANULE - (start + at) % PAGE_GRANULE);
        while (at < stop && *shadow_of(start + at) != SHADOW_NO_ACCESS)
            at++;
    }
    return size;
}

// ---- Changing ranges

static void fill_run(uint64_t start, uint64_t size, uint8_t value)
{
    memset(shadow_of(start), value, size);
    if (tracks_value_origins())
        value_origins_set(start, size, 0);
}

void shadow_fill(uint64_t start, uint64_t size, uint8_t value)
{
    each_run(start, size, fill_run, value);
}

void shadow_make_undefined(uint64_t start, uint64_t size, origin_id origin)
{
    shadow_fill(start, size, SHADOW_UNDEFINED);
    shadow_set_origin(start, size, origin);
}

void shadow_release_frame(uint64_t start, uint64_t size)
{
    shadow_fill(start, size, SHADOW_UNDEFINED | SHADOW_RELEASED);
}

// Writes only where something changes, so that untouched shadow stays the kernel's zero page.
static inline void define_run(uint64_t start, uint64_t size, uint8_t flags)
{
    uint8_t *shadow = shadow_of(start);
    uint64_t mask = repeated(flags), at = 0;
    for (; at + STRIDE <= size; at += STRIDE) {
        if (!(union_of_stride(shadow + at) & mask))
            continue;
        shadow_word *words = (shadow_word *)(shadow + at);
        words[0] &= ~mask;
        words[1] &= ~mask;
        words[2] &= ~mask;
        words[3] &= ~mask;
    }
    for (; at + WORD <= size; at += WORD)
        if (*(shadow_word *)(shadow + at) & mask)
            *(shadow_word *)(shadow + at) &= ~mask;
    for (; at < size; at++)
        if (shadow[at] & flags)
            shadow[at] &= ~flags;
}

void shadow_define(uint64_t start, uint64_t size)
{
    each_run(start, size, define_run, DEFINEDNESS);
    if (tracks_value_origins())
        value_origins_set(start, shadow_find_unaddressable(start, size), 0);
}

bool shadow_define_writable(uint64_t start, uint64_t size)
{
    if (!has_shadow(start, size))
        return false;
    uint8_t *shadow = shadow_of(start);
    uint64_t at = find_in_run(shadow, size, UINT8_MAX);
    if (at == size)
        return true;
    if (find_in_run(shadow + at, size - at, SHADOW_NO_ACCESS | SHADOW_RELEASED) < size - at)
        return false;
    memset(shadow + at, 0, size - at);
    return true;
}

static inline bool has_unaddressable_byte(uint64_t word)
{
    uint64_t difference = word ^ repeated(SHADOW_NO_ACCESS);
    return (difference - repeated(1)) & ~difference & repeated(0x80);
}

static void add_to_run(uint64_t start, uint64_t size, uint8_t flags)
{
    uint8_t *shadow = shadow_of(start);
    uint64_t at = 0;
    for (; at + WORD <= size && !has_unaddressable_byte(*(shadow_word *)(shadow + at)); at += WORD)
        *(shadow_word *)(shadow + at) |= repeated(flags);
    for (; at < size; at++)
        if (shadow[at] != SHADOW_NO_ACCESS)
            shadow[at] |= flags;
}

void shadow_add_released(uint64_t start, uint64_t size)
{
    each_run(start, size, add_to_run, SHADOW_RELEASED);
}

// ---- Copying

// Bytes that are not addressable count as defined: reading them has been reported already.
static void copy_byte(uint64_t to, uint64_t from)
{
    uint8_t source = *shadow_of(from), target = *shadow_of(to);
    if (target == SHADOW_NO_ACCESS)
        return;
    if (source & SHADOW_PARTIAL && !can_be_partial(to))
        source = 0;
    if (source & SHADOW_PARTIAL)
        *sparse_byte(&partial_bits, to) = *sparse_byte(&partial_bits, from);
    if (source & SHADOW_TRACED || (source & SHADOW_UNDEFINED && tracks_origins()))
        copy_origin(to, from);
    *shadow_of(to) = (target & ~DEFINEDNESS) | (source & DEFINEDNESS);
}

static inline void copy_bytes(uint64_t to, uint64_t from, uint64_t size, bool backwards)
{
    for (uint64_t i = 0; i < size; i++)
        copy_byte(to + (backwards ? size - 1 - i : i), from + (backwards ? size - 1 - i : i));
}

static inline void copy_word(uint64_t to, uint64_t from, bool backwards)
{
    uint64_t source = *(shadow_word *)shadow_of(from), target = *(shadow_word *)shadow_of(to);
    if (UNLIKELY((source | target) & ~repeated(SHADOW_UNDEFINED)) || (tracks_origins() && source))
        copy_bytes(to, from, WORD, backwards);
    else if (source != target)
        *(shadow_word *)shadow_of(to) = source;
}

static void copy_run(uint64_t to, uint64_t from, uint64_t size)
{
    const uint8_t others = UINT8_MAX & ~SHADOW_UNDEFINED;
    if (!tracks_origins() && find_in_run(shadow_of(from), size, others) == size &&
        find_in_run(shadow_of(to), size, others) == size) {
        memmove(shadow_of(to), shadow_of(from), size);
        return;
    }
    bool backwards = to - from < size;
    uint64_t whole = align_down(size, WORD);
    if (backwards) {
        copy_bytes(to + whole, from + whole, size - whole, true);
        for (uint64_t at = whole; at; at -= WORD)
            copy_word(to + at - WORD, from + at - WORD, true);
    } else {
        for (uint64_t at = 0; at < whole; at += WORD)
            copy_word(to + at, from + at, false);
        copy_bytes(to + whole, from + whole, size - whole, false);
    }
}

void shadow_copy(uint64_t to, uint64_t from, uint64_t size)
{
    for (uint64_t length; size; to += length, from += length, size -= length) {
        if (!take_run(to, size, &length))
            continue;
        uint64_t clean = take_run(from, length, &length) ? find_in_run(shadow_of(from), length, DEFINEDNESS) : length;
        if (tracks_value_origins())
            value_origins_copy(to, from, length);
        // Where the ranges overlap, the part that is written first must not be one that is still to be read.
        bool upwards = to - from < length;
        if (!upwards)
            define_run(to, clean, DEFINEDNESS);
        if (clean < length)
            copy_run(to + clean, from + clean, length - clean);
        if (upwards)
            define_run(to, clean, DEFINEDNESS);
    }
}

void shadow_move(uint64_t to, uint64_t from, uint64_t size)
{
    for (uint64_t at = 0; (at += find_in_run(shadow_of(from + at), size - at, UINT8_MAX)) < size; at++) {
        copy_byte(to + at, from + at);
        *shadow_of(to + at) = *shadow_of(from + at);
    }
}

// ---- Single accesses

static inline uint8_t load_byte(uint64_t address, uint8_t flags)
{
    if (LIKELY(!(flags & (SHADOW_PARTIAL | SHADOW_NO_READ))))
        return -(flags & SHADOW_UNDEFINED);
    return flags & SHADOW_NO_READ ? UINT8_MAX : *sparse_byte(&partial_bits, address);
}

static inline uint8_t union_of_bytes(uint64_t word)
{
    word |= word >> 32;
    word |= word >> 16;
    return word | word >> 8;
}

uint8_t shadow_load(uint64_t start, unsigned size, uint8_t *undefined)
{
    bool whole = has_shadow(start, size);
    uint64_t seen = 0;
    unsigned at = 0;
    for (; whole && at + WORD <= size; at += WORD) {
        uint64_t word = *(shadow_word *)shadow_of(start + at);
        if (word & repeated(SHADOW_PARTIAL | SHADOW_NO_READ))
            break;
        *(shadow_word *)(undefined + at) = (word & repeated(SHADOW_UNDEFINED)) * UINT8_MAX;
        seen |= word;
    }
    for (; at < size; at++) {
        uint8_t flags = whole || has_shadow(start + at, 1) ? *shadow_of(start + at) : SHADOW_NO_ACCESS;
        undefined[at] = load_byte(start + at, flags);
        seen |= flags;
    }
    return union_of_bytes(seen);
}

static inline uint8_t store_byte(uint64_t address, uint8_t undefined, origin_id origin)
{
    uint8_t before = *shadow_of(address), after = before & ~DEFINEDNESS;
    if (before == SHADOW_NO_ACCESS)
        return before;
    if (undefined == UINT8_MAX || (undefined && can_be_partial(address))) {
        after |= SHADOW_UNDEFINED;
        if (undefined != UINT8_MAX) {
            after |= SHADOW_PARTIAL;
            *sparse_byte(&partial_bits, address) = undefined;
        }
        if (tracks_origins() || origin)
            sparse_set_word(&origins, align_down(address, ORIGIN_GRANULE), origin);
        if (!tracks_origins() && origin)
            after |= SHADOW_TRACED;
    }
    if (after != before)
        *shadow_of(address) = after;
    return before;
}

uint8_t shadow_store(uint64_t start, unsigned size, const uint8_t *undefined, origin_id origin)
{
    bool whole = has_shadow(start, size);
    uint64_t seen = 0;
    unsigned at = 0;
    for (; whole && at + WORD <= size; at += WORD) {
        uint64_t before = *(shadow_word *)shadow_of(start + at), bits = *(const shadow_word *)(undefined + at);
        uint64_t flags = bits & repeated(SHADOW_UNDEFINED);
        if (flags * UINT8_MAX != bits || (bits && (origin || tracks_origins())) || has_unaddressable_byte(before))
            break;
        *(shadow_word *)shadow_of(start + at) = (before & ~repeated(DEFINEDNESS)) | flags;
        seen |= before;
    }
    for (; at < size; at++)
        seen |= whole || has_shadow(start + at, 1) ? store_byte(start + at, undefined[at], origin) : SHADOW_NO_ACCESS;
    return union_of_bytes(seen);
}

// ---- Undefined bits that leave for another process, or come from one

static inline uint8_t undefined_bits(uint64_t address)
{
    return load_byte(address, *shadow_of(address) & ~SHADOW_NO_READ);
}

uint64_t shadow_undefined_run(uint64_t start, uint64_t size, uint8_t *bits)
{
    take_run(start, size, &size);
    *bits = undefined_bits(start);
    uint64_t at = 1;
    while (*bits == UINT8_MAX && at + WORD <= size &&
           (*(shadow_word *)shadow_of(start + at) & repeated(SHADOW_UNDEFINED | SHADOW_PARTIAL)) ==
               repeated(SHADOW_UNDEFINED))
        at += WORD;
    while (at < size && undefined_bits(start + at) == *bits)
        at++;
    if (!tracks_origins())
        return at;
    uint64_t first = align_down(start, ORIGIN_GRANULE), last = align_up(start + at, ORIGIN_GRANULE);
    return min_u64(at, sparse_run_end(&origins, first, last) - start);
}

// `flags` are those of a wholly undefined byte.
static void undefine_run(uint64_t start, uint64_t size, uint8_t flags)
{
    uint8_t *shadow = shadow_of(start);
    uint64_t at = 0;
    for (; at + WORD <= size && !has_unaddressable_byte(*(shadow_word *)(shadow + at)); at += WORD)
        *(shadow_word *)(shadow + at) = (*(shadow_word *)(shadow + at) & ~repeated(DEFINEDNESS)) | repeated(flags);
    for (; at < size; at++)
        if (shadow[at] != SHADOW_NO_ACCESS)
            shadow[at] = (shadow[at] & ~DEFINEDNESS) | flags;
}

void shadow_add_undefined(uint64_t start, uint64_t size, uint8_t bits, origin_id origin)
{
    if (bits == UINT8_MAX) {
        if (origin || tracks_origins())
            fill_origins(start, size, origin);
        each_run(start, size, undefine_run, SHADOW_UNDEFINED | (origin && !tracks_origins() ? SHADOW_TRACED : 0));
        return;
    }
    for (uint64_t address = start; address < start + size; address++)
        if (has_shadow(address, 1))
            store_byte(address, undefined_bits(address) | bits, origin);
}
