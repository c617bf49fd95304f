// The guest's address space. The runtime places guest mappings in a low window, so that each has its shadow at a
// constant offset. Hook and host context; the table has its own lock.
#pragma once

#include "common/base.h"

#define GUEST_WINDOW_END (4ULL << 40)
// Odd numbers of pages and cache lines keep a byte and its shadow out of the same cache set.
#define SHADOW_OFFSET (GUEST_WINDOW_END + 0x135000 + 0x8c0)

// A tool that keeps shadow memory says so from its `start`. The core then keeps the shadow's addresses free, and the
// port passes over a probe that faults there.
extern struct shadow_plane {
    bool is_used;
    uint8_t when_unmapped; // what such a probe reads in each byte, where the port does not fail its test outright
} shadow_plane;

enum region_kind {
    REGION_ANONYMOUS,
    REGION_FILE,
    REGION_STACK,    // the first thread's, as far as it may grow
    REGION_HEAP,     // from space_allocate()
    REGION_RUNTIME,  // a code cache: not the guest's
    REGION_RESERVED, // beyond the window, and never yet accessible
};

struct region {
    uint64_t start, end;
    uint8_t protection; // PROT_*
    uint8_t kind;       // enum region_kind
    bool shared;
};

bool space_find(uint64_t address, struct region *region);
// The lowest region that ends above `address`; false after the last.
bool space_next(uint64_t address, struct region *region);
bool space_is_free(uint64_t start, uint64_t end);

// Zeroed, writable guest memory in whole pages for a tool's own use. Tools get no memory_mapped or
// memory_unmapped call for it. Returns 0 on failure.
uint64_t space_allocate(uint64_t size);
// The same away from all other memory, so that the addresses after it are likely to stay free; and at just that place.
uint64_t space_allocate_apart(uint64_t size);
bool space_allocate_at(uint64_t start, uint64_t size);
void space_release(uint64_t start, uint64_t size);

// Runs `work`, and returns false if it faulted on guest memory, in which case it was cut short and must have held
// no lock. Any context.
struct thread;
bool guest_try(struct thread *thread, void (*work)(void *context), void *context);
// Hook and host context. False if the guest's memory is not there.
bool guest_read(void *to, uint64_t from, size_t size);
bool guest_write(uint64_t to, const void *from, size_t size);
// A copy that the caller frees, or NULL.
char *guest_string(uint64_t address);
