// Marks the spans that MPI may have registered with a device. See exposure.h.
#include "runtime/tools/memcheck/heap/exposure.h"

#include "runtime/core/space.h"
#include "runtime/tools/memcheck/memcheck.h"

static _Atomic bool is_all_exposed;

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
    return span->start + span->size;
}

bool memcheck_expose(uint64_t start, uint64_t size)
{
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
        expose_span_at(thread->registers.gpr[arguments[i]]);
}
