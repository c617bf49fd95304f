// Marks the spans that MPI may have registered with a device. See exposure.h.
#include "runtime/tools/memcheck/heap/exposure.h"

#include <stdatomic.h>

#include "runtime/core/space.h"
#include "runtime/tools/memcheck/memcheck.h"

enum { RECENT_GRANULE = 4096 };

static _Atomic bool is_all_exposed;
// Granules whose span is known to be exposed. Finding a span takes five dependent loads, each from another page.
static _Atomic uint64_t recent[16];

static _Atomic uint64_t *recent_slot(uint64_t address)
{
    return &recent[address / RECENT_GRANULE % COUNT_OF(recent)];
}

static bool is_recent(uint64_t address)
{
    return atomic_load_explicit(recent_slot(address), memory_order_relaxed) == address / RECENT_GRANULE;
}

void exposure_forget_recent(void)
{
    for (size_t i = 0; i < COUNT_OF(recent); i++)
        recent[i] = 0;
}

uint64_t span_exposed_size(const struct span *span)
{
    return is_all_exposed || span->is_exposed ? span->size : span->inherited_size;
}

void memcheck_expose_heap(void)
{
    is_all_exposed = true;
}

// Returns where the span ends, or 0 if there is none. A register that is no argument may point at a freed block.
static uint64_t expose_span_at(uint64_t address)
{
    struct span *span = span_at(address);
    if (!span)
        return 0;
    if (!span->is_exposed && (!span->is_large || span->slots->state == SLOT_LIVE))
        span->is_exposed = true;
    if (span->is_exposed)
        atomic_store_explicit(recent_slot(address), address / RECENT_GRANULE, memory_order_relaxed);
    return span->start + span->size;
}

bool memcheck_expose(uint64_t start, uint64_t size)
{
    if (is_recent(start) && start % RECENT_GRANULE + size <= RECENT_GRANULE)
        return true;
    uint64_t span_end = expose_span_at(start);
    struct region region;
    if (span_end)
        return span_end >= start + size;
    return space_find(start, &region) && region.kind != REGION_HEAP && region.end >= start + size;
}

// Every MPI function has its buffers among the first six arguments.
void exposure_note_call(const struct thread *thread)
{
    static const uint8_t arguments[] = {ARCH_ARGUMENT_REGISTERS};
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        if (!is_recent(thread->registers.gpr[arguments[i]]))
            expose_span_at(thread->registers.gpr[arguments[i]]);
}
