// Breakpoints, which change translations and never the guest's code; and watchpoints, which every thread checks
// after each instruction.
#include <stdlib.h>
#include <string.h>

#include "runtime/debugger/internal.h"

struct watchpoint {
    uint64_t address, size;
    uint8_t *value;
};

enum { LARGEST_WATCHED = 4096 };

static struct map breakpoints;
static VECTOR(struct watchpoint) watchpoints;

bool breakpoint_is_at(uint64_t address)
{
    return map_get(&breakpoints, address);
}

void breakpoint_set(uint64_t address, bool is_set)
{
    if (is_set)
        map_put(&breakpoints, address, 1);
    else
        map_remove(&breakpoints, address);
    cache_invalidate(address, address + 1);
}

bool watchpoint_set(struct thread *borrowed, uint64_t address, uint64_t size, bool is_set)
{
    uint8_t value[LARGEST_WATCHED];
    if (is_set && (size > sizeof value || memory_read(borrowed, value, address, size) != size))
        return false;
    if (is_set)
        *VECTOR_PUSH(&watchpoints) = (struct watchpoint){address, size, xmalloc(size + 1)};
    for (size_t i = 0; !is_set && i < watchpoints.count; i++) {
        if (watchpoints.items[i].address == address && watchpoints.items[i].size == size) {
            free(watchpoints.items[i].value);
            watchpoints.items[i] = watchpoints.items[--watchpoints.count];
            break;
        }
    }
    return true;
}

bool watchpoints_exist(void)
{
    return watchpoints.count;
}

void watchpoints_refresh(struct thread *borrowed)
{
    for (size_t i = 0; i < watchpoints.count; i++)
        memory_read(borrowed, watchpoints.items[i].value, watchpoints.items[i].address, watchpoints.items[i].size);
}

uint64_t watchpoint_changed(struct thread *thread)
{
    uint8_t now[LARGEST_WATCHED];
    for (size_t i = 0; i < watchpoints.count; i++) {
        const struct watchpoint *each = &watchpoints.items[i];
        if (memcmp(now, each->value, memory_read(thread, now, each->address, each->size)) != 0)
            return each->address;
    }
    return 0;
}

void breakpoints_clear(void)
{
    for (size_t slot = 0; slot < breakpoints.capacity; slot++)
        if (breakpoints.entries[slot].value)
            cache_invalidate(breakpoints.entries[slot].key, breakpoints.entries[slot].key + 1);
    map_clear(&breakpoints);
    while (watchpoints.count)
        free(watchpoints.items[--watchpoints.count].value);
}
