// Numbers byte strings from 0 in the order in which they first appear, and keeps one copy of each. Empty when zeroed.
#pragma once

#include "common/containers/arena.h"
#include "common/containers/map.h"

struct interned {
    const void *bytes; // followed by a NUL; valid until interner_clear()
    size_t size;
};

struct interner {
    VECTOR(struct interned) entries;
    struct map by_hash;
    struct arena arena;
};

size_t intern(struct interner *interner, const void *bytes, size_t size);
const char *interned_text(const struct interner *interner, size_t number) __attribute__((returns_nonnull));
// Equal texts give equal pointers, so a structure that holds them can be interned in turn. NULL counts as "".
const char *intern_text(struct interner *interner, const char *text) __attribute__((returns_nonnull));
const char *intern_format(struct interner *interner, const char *format, ...) PRINTF_LIKE(2)
    __attribute__((returns_nonnull));
void interner_clear(struct interner *interner);

// Folds a text into a hash.
uint64_t hash_with_text(uint64_t hash, const char *text);
