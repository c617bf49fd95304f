// Which data structure each guest address belongs to. Any thread, in hook or host context; lookups take no lock.
#pragma once

#include <stdatomic.h>

#include "runtime/core/module.h"

// Small numbers, counting up.
typedef uint32_t data_id;

enum { DATA_ID_OTHER, DATA_ID_STACK, DATA_ID_MODULE /* never an answer */ };

// Lookups are lean, and pass this on the rare occasions when they need libc. It is open when zeroed.
struct libc_gate {
    struct thread *lean_thread; // the one that is in a quick call, or NULL
    uint64_t (*enter)(struct thread *thread);
    void (*leave)(struct thread *thread, uint64_t saved);
};

static inline uint64_t libc_enter(const struct libc_gate *gate)
{
    return gate->lean_thread ? gate->enter(gate->lean_thread) : 0;
}

static inline void libc_leave(const struct libc_gate *gate, uint64_t saved)
{
    if (gate->lean_thread)
        gate->leave(gate->lean_thread, saved);
}

// One thread's memory of the globals that it has looked up. Empty when zeroed.
struct data_memo {
    struct libc_gate gate;
    uint64_t unloads;
    struct data_range {
        uint64_t start, size;
        data_id id;
    } ranges[4096], long_ranges[32]; // the latter would each take many of the former
    unsigned long_count;
};

// The id for the blocks that were allocated by the call around `site`, which may be 0.
data_id data_map_heap_site(code_ref site);

// Gives the range, widened to multiples of 16 bytes, to a heap site or to one of the ids above. A module's range is
// divided among its symbols. A freed block keeps its site until the memory is used for something else.
void data_map_set(uint64_t start, uint64_t size, data_id id);
void data_map_module_unloaded(const struct module *module);

data_id data_map_at(struct data_memo *memo, uint64_t address);

enum { DATA_PAGE_BITS = 12, DATA_GRANULE_BITS = 4 };

// The map's entry for a page, as it once was. An odd value is 1 more than the address of the 16-bit ids of its
// granules.
struct data_stamp {
    const _Atomic uint64_t *place;
    uint64_t value;
};

static inline bool data_stamp_holds(struct data_stamp stamp)
{
    return atomic_load_explicit(stamp.place, memory_order_relaxed) == stamp.value;
}

// Whether one data structure has the whole page around the address, and which. If so, it has it for as long as the
// stamp holds and no module is unloaded.
bool data_map_page(struct data_memo *memo, uint64_t address, struct data_stamp *stamp, data_id *id);
// Whether one data structure has the whole of an aligned line, apart from gaps between heap blocks, and which.
bool data_map_line(struct data_memo *memo, struct data_stamp stamp, uint64_t start, uint64_t size, data_id *id);

// As struct record_data has it.
struct data_description {
    enum data_kind kind;
    code_ref place;
};

struct data_description data_map_describe(data_id id);
