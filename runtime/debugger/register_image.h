// What GDB needs to know of an architecture. Each provides this in its folder here. Host context, on the thread
// itself or while it is stopped.
#pragma once

#include "runtime/core/thread.h"

// Registers of one size and type, as in GDB's target descriptions. With a count, `names` is one name in which #
// stands for the numbers from `first`. Otherwise it is a list with spaces between.
struct register_run {
    const char *names, *type;
    uint16_t bits;
    uint8_t count, first;
};

struct register_feature {
    const char *name;
    const char *types; // XML for those that GDB does not predefine, or NULL
    struct register_run runs[12];
};

// clang-format off
#define VECTOR_TYPE(name, type, count) "<vector id='" name "' type='" type "' count='" #count "'/>"
#define UNION_VIEW(name) "<field name='" name "' type='" name "'/>"
#define VECTOR_128_TYPE \
    VECTOR_TYPE("v4_float", "ieee_single", 4) VECTOR_TYPE("v2_double", "ieee_double", 2) \
    VECTOR_TYPE("v16_int8", "int8", 16) VECTOR_TYPE("v8_int16", "int16", 8) VECTOR_TYPE("v4_int32", "int32", 4) \
    VECTOR_TYPE("v2_int64", "int64", 2) "<union id='vec128'>" UNION_VIEW("v4_float") UNION_VIEW("v2_double") \
    UNION_VIEW("v16_int8") UNION_VIEW("v8_int16") UNION_VIEW("v4_int32") UNION_VIEW("v2_int64") \
    UNION_VIEW("uint128") "</union>"
// clang-format on

// GDB's name for it.
extern const char arch_debug_name[];
// The features that this processor has, in order; NULL past the last.
const struct register_feature *arch_debug_feature(unsigned index);

enum { REGISTER_IMAGE_LIMIT = 4096 };

// An image is the bytes of all those registers, one after another. This fills one in, or with `writes` gives the
// thread its values, as far as a program could change them itself.
void arch_debug_exchange(struct thread *thread, uint8_t *image, bool writes);

// Where glibc keeps the pointer to the thread's vector of thread-local blocks.
uint64_t arch_debug_thread_vector(const struct thread *thread);

// For writing arch_debug_exchange(): the next `image_size` bytes of the image are the register at `home`.
struct register_cursor {
    uint8_t *next;
    bool writes;
};

static inline void register_exchange(struct register_cursor *cursor, void *home, size_t size, size_t image_size)
{
    if (cursor->writes) {
        __builtin_memcpy(home, cursor->next, size);
    } else {
        __builtin_memset(cursor->next, 0, image_size);
        __builtin_memcpy(cursor->next, home, size);
    }
    cursor->next += image_size;
}

static inline void register_exchange_series(struct register_cursor *cursor, void *first, unsigned count, size_t size,
                                            size_t stride)
{
    for (unsigned i = 0; i < count; i++)
        register_exchange(cursor, (uint8_t *)first + i * stride, size, size);
}

static inline void register_exchange_constant(struct register_cursor *cursor, uint64_t value, size_t size)
{
    register_exchange(cursor, &value, size, size);
}
