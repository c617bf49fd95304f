// Drops the translations of changed code, and says which code must check itself. See code_changes.h.
#include "runtime/core/code_changes.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "runtime/core/system_calls.h"

static atomic_bool all_code_may_change;

// Any process may write to a file. Only for a module is that too unlikely to pay for, until a writer is seen.
bool code_may_change(const struct module *module, const struct region *region)
{
    return region->protection & PROT_WRITE || region->shared || all_code_may_change ||
           (module ? module->may_change : region->kind == REGION_FILE);
}

// Finds the next region in [*cursor, end) with code that does not check itself.
static bool next_trusted_code(uint64_t *cursor, uint64_t end, struct region *region)
{
    while (*cursor < end && space_next(*cursor, region) && region->start < end) {
        *cursor = region->end;
        if (region->protection & PROT_EXEC && !(region->protection & PROT_WRITE) && !region->shared &&
            region->kind != REGION_RUNTIME)
            return true;
    }
    return false;
}

static uint64_t end_of_range(uint64_t start, uint64_t size)
{
    return start + min_u64(size, UINT64_MAX - start);
}

static bool holds_trusted_code(uint64_t start, uint64_t size)
{
    struct region region;
    return size && next_trusted_code(&start, end_of_range(start, size), &region);
}

// A block also relies on which flags the code after it reads, so the rest of the region goes too. Outside a module
// it learns that only from translations.
void code_discard(uint64_t start, uint64_t size)
{
    if (!holds_trusted_code(start, size))
        return;
    world_stop();
    struct region region;
    for (uint64_t cursor = start, end = end_of_range(start, size); next_trusted_code(&cursor, end, &region);) {
        uint64_t first = max_u64(start, region.start);
        if (module_at(first) || cache_invalidate(first, min_u64(end, region.end)))
            cache_invalidate(region.start, region.end);
    }
    world_resume();
}

void code_expect_changes(struct module *module)
{
    if (all_code_may_change || (module && module->may_change))
        return;
    world_stop();
    if (module) {
        module->may_change = true;
        cache_invalidate(module->start, module->end);
    } else {
        all_code_may_change = true;
        probes_changed();
    }
    world_resume();
}

static bool may_discard_pages(int advice)
{
    enum { FREE = 8, DONTNEED_LOCKED = 24, GUARD_INSTALL = 102 }; // MADV_*, which older headers lack
    return advice == MADV_DONTNEED || advice == FREE || advice == DONTNEED_LOCKED || advice == GUARD_INSTALL;
}

// The call's range at `index`, in whole pages; false after the last.
static bool advised_range(const struct syscall *call, uint64_t index, struct guest_range *range)
{
    struct iovec piece = {(void *)call->arguments[0], call->arguments[1]};
    bool exists = call->number == SYS_madvise
                      ? index == 0
                      : index < min_u64(call->arguments[2], UIO_MAXIOV) &&
                            guest_read(&piece, call->arguments[1] + index * sizeof piece, sizeof piece);
    *range = (struct guest_range){(uint64_t)piece.iov_base, align_up(piece.iov_len, process.page_size)};
    return exists;
}

long guest_advise(struct thread *thread, const struct syscall *call)
{
    struct guest_range range;
    bool reaches_code = false;
    if (may_discard_pages((int)call->arguments[call->number == SYS_madvise ? 2 : 3]))
        for (uint64_t index = 0; !reaches_code && advised_range(call, index, &range); index++)
            reaches_code = holds_trusted_code(range.start, range.size);
    if (!reaches_code)
        return syscall_pass_on(thread, call);
    // A call that fails may still have done part of its work.
    world_stop();
    for (uint64_t index = 0; advised_range(call, index, &range); index++)
        code_discard(range.start, range.size);
    long result = syscall_pass_on(thread, call);
    world_resume();
    return result;
}
