// Entries are found by their hash; two that share one take neighbouring keys.
#include "aggregate/support/interner.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "aggregate/support/text.h"

// A word at a time, because merging interns every row of every record.
static uint64_t hash_words(const char *bytes, size_t size)
{
    uint64_t hash = size;
    for (; size >= sizeof(uint64_t); bytes += sizeof(uint64_t), size -= sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, bytes, sizeof word);
        hash = (hash ^ word) * GOLDEN_MULTIPLIER;
        hash ^= hash >> 29;
    }
    return size ? hash ^ hash_bytes(bytes, size) : hash;
}

uint64_t hash_with_text(uint64_t hash, const char *text)
{
    const uint64_t both[] = {hash, hash_words(text, strlen(text))};
    return hash_bytes(both, sizeof both);
}

size_t intern(struct interner *interner, const void *bytes, size_t size)
{
    uint64_t key = hash_words(bytes, size);
    for (uint64_t number; (number = map_get(&interner->by_hash, key)); key++) {
        const struct interned *entry = &interner->entries.items[number - 1];
        if (entry->size == size && memcmp(entry->bytes, bytes, size) == 0)
            return number - 1;
    }
    void *copy = memcpy(arena_alloc(&interner->arena, size + 1), bytes, size);
    *VECTOR_PUSH(&interner->entries) = (struct interned){copy, size};
    map_put(&interner->by_hash, key, interner->entries.count);
    return interner->entries.count - 1;
}

const char *interned_text(const struct interner *interner, size_t number)
{
    return interner->entries.items[number].bytes;
}

const char *intern_text(struct interner *interner, const char *text)
{
    text = text ? text : "";
    return interned_text(interner, intern(interner, text, strlen(text)));
}

const char *intern_format(struct interner *interner, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    const char *kept = intern_text(interner, text);
    free(text);
    return kept;
}

void interner_clear(struct interner *interner)
{
    free(interner->entries.items);
    map_clear(&interner->by_hash);
    arena_clear(&interner->arena);
    *interner = (struct interner){0};
}
