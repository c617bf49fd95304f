// The table of pinned heap blocks.
#include "runtime/tools/memcheck/pins.h"

#include <stdlib.h>

#include "common/containers/map.h"
#include "runtime/core/lock.h"
#include "runtime/tools/memcheck/checker.h"
#include "runtime/tools/memcheck/heap/heap.h"

struct pin {
    uint64_t count;
    stack_id pinned_at; // 0 once the block is released, since a later block may get its address
};

static struct lock lock = LOCK_INITIALIZER(LOCK_PINS);
static struct map pins; // by the block's start
// Counts the pins by a hash of that start, so that nearly every free goes by without the lock.
static _Atomic uint32_t filter[1 << 12];

static _Atomic uint32_t *filter_entry(uint64_t start)
{
    return &filter[(start >> 4 ^ start >> 16) % COUNT_OF(filter)];
}

uint64_t memcheck_pin_block(uint64_t address, stack_id pinned_at)
{
    struct heap_block block;
    if (!heap_find_holder(address, &block))
        return 0;
    // This takes free() off its fastest path, which looks at no block.
    shadow_has_pending = true;
    lock_acquire(&lock);
    struct pin *pin = map_get_pointer(&pins, block.start);
    if (!pin) {
        pin = xcalloc(1, sizeof *pin);
        map_put(&pins, block.start, (uint64_t)pin);
        ++*filter_entry(block.start);
    }
    *pin = (struct pin){pin->count + 1, pinned_at};
    lock_release(&lock);
    return block.start;
}

void memcheck_unpin_block(uint64_t start)
{
    if (!start)
        return;
    lock_acquire(&lock);
    struct pin *pin = map_get_pointer(&pins, start);
    if (!--pin->count) {
        map_remove(&pins, start);
        --*filter_entry(start);
        free(pin);
    }
    lock_release(&lock);
}

void pins_check_release(struct thread *thread, uint64_t start, stack_id stack)
{
    if (!*filter_entry(start))
        return;
    thread_need_libc(thread);
    lock_acquire(&lock);
    struct pin *pin = map_get_pointer(&pins, start);
    stack_id pinned_at = pin ? pin->pinned_at : 0;
    if (pin)
        pin->pinned_at = 0;
    lock_release(&lock);
    if (!pinned_at)
        return;
    struct finding finding = {
        .kind = FINDING_MPI_PENDING_ACCESS, .stack = stack, .headline = "Release of memory that an MPI window exposes"};
    if (finding_count_repeat(thread, &finding))
        return;
    char detail[512];
    memcheck_describe_address(&finding, start, detail, sizeof detail);
    finding.related[finding.related_count++] =
        (struct related_stack){RELATED_POSTED, "It was put in the window at", pinned_at};
    finding_report(thread, &finding);
}
