// mmap and its kin for the guest: chooses addresses, keeps the runtime's memory out of reach, drops translations of
// code that goes away, and tells the tools.
#include "runtime/core/guest_mappings.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/older_systems.h"
#include "runtime/core/engine.h"
#include "runtime/core/layout.h"
#include "runtime/core/module_list.h"
#include "runtime/core/port.h"
#include "runtime/core/tool.h"

enum { ALL_ACCESS = PROT_READ | PROT_WRITE | PROT_EXEC };

static uint64_t current_break = BREAK_START;
static uint64_t announced_stack = STACK_TOP;

static uint64_t whole_pages(uint64_t size)
{
    return align_up(size, process.page_size);
}

static bool is_page_range(uint64_t start, uint64_t size)
{
    return start % process.page_size == 0 && size && start + size > start;
}

// The part of the next region that lies in [*cursor, end).
static bool next_part(uint64_t *cursor, uint64_t end, struct region *part)
{
    if (*cursor >= end || !space_next(*cursor, part) || part->start >= end)
        return false;
    part->start = max_u64(part->start, *cursor);
    *cursor = part->end = min_u64(part->end, end);
    return true;
}

static bool holds_code(uint64_t start, uint64_t end)
{
    struct region part;
    while (next_part(&start, end, &part))
        if (part.protection & PROT_EXEC && part.kind != REGION_RUNTIME)
            return true;
    return false;
}

// Takes the lock for a change to that range. Returns whether it had to stop the world, because code is there.
static bool begin_change(uint64_t start, uint64_t end)
{
    space_lock();
    if (!holds_code(start, end))
        return false;
    space_unlock();
    world_stop();
    space_lock();
    return true;
}

static long end_change(bool has_stopped, long result)
{
    space_unlock();
    if (has_stopped)
        world_resume();
    return result;
}

static void drop_translations(uint64_t start, uint64_t end)
{
    struct region part;
    while (next_part(&start, end, &part))
        if (part.protection & PROT_EXEC && part.kind != REGION_RUNTIME)
            cache_invalidate(part.start, part.end);
}

static void drop_code(uint64_t start, uint64_t end)
{
    if (!holds_code(start, end))
        return;
    drop_translations(start, end);
    modules_unmapped(start, end);
}

static bool kernel_has_room(uint64_t start, uint64_t end)
{
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
    void *mapped = mmap((void *)start, end - start, PROT_NONE, flags, -1, 0);
    if (mapped != MAP_FAILED)
        munmap(mapped, end - start);
    return mapped == (void *)start;
}

// Whether the range is where the runtime's own program, break and libraries are, or may grow to.
static bool is_near_runtime(uint64_t start, uint64_t end)
{
    const uint64_t margin = 256ULL << 30;
    const uint64_t places[] = {(uint64_t)&current_break, (uint64_t)sbrk(0), (uint64_t)stdin, ADDRESS_SPACE_END};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (places[i] < end + margin && places[i] + margin > start)
            return true;
    return start > ADDRESS_SPACE_END || end > ADDRESS_SPACE_END;
}

static bool can_have_shadow(uint64_t start, uint64_t end)
{
    if (end <= GUEST_WINDOW_END)
        return true;
    return start >= SHADOW_PLANES_END && (end <= FOREIGN_ZONE_END || !is_near_runtime(start, end + SHADOW_OFFSET));
}

// Whether the guest may replace everything in the range.
static bool may_replace(uint64_t start, uint64_t end)
{
    if (shadow_plane.is_used && !can_have_shadow(start, end))
        return false;
    struct region part;
    uint64_t gap = start;
    for (uint64_t cursor = start; next_part(&cursor, end, &part); gap = part.end)
        if (part.kind == REGION_RUNTIME ||
            (part.start > GUEST_WINDOW_END && gap < part.start && !kernel_has_room(gap, part.start)))
            return false;
    return end <= GUEST_WINDOW_END || gap == end || kernel_has_room(gap, end);
}

static bool is_vacant(uint64_t start, uint64_t size)
{
    return is_page_range(start, size) && space_is_free(start, start + size) && may_replace(start, start + size);
}

// The translator reads the code that it runs.
static int kernel_protection(int protection)
{
    return protection & PROT_EXEC ? protection | PROT_READ : protection;
}

static void add_region(struct region region)
{
    space_insert(region);
    TOOLS_CALL(memory_mapped, region.start, region.end - region.start, region.protection);
}

static bool has_far_shadow(uint64_t end)
{
    return shadow_plane.is_used && end > GUEST_WINDOW_END;
}

// Beyond the window, stripes of its size hold guest memory and the shadow of that in turn. What is larger than a
// stripe lies over its own shadow, so only part of it can be in use: see make_room_for_shadow().
static uint64_t place_with_far_shadow(uint64_t size)
{
    const uint64_t margin = 1ULL << 30;
    for (uint64_t stripe = SHADOW_PLANES_END; stripe < FOREIGN_ZONE_END; stripe += 2 * GUEST_WINDOW_END) {
        uint64_t end = size + margin <= GUEST_WINDOW_END ? stripe + GUEST_WINDOW_END : stripe + margin + size;
        struct region taken;
        for (uint64_t start = stripe + margin; start + size <= end; start = align_up(taken.end, margin)) {
            if (is_vacant(start, size))
                return start;
            if (!space_next(start, &taken))
                break;
        }
    }
    return 0;
}

// Before a range beyond the window becomes accessible: takes the place of its shadow from the guest, if that has only
// reserved it. Returns false if the place is in use.
static bool make_room_for_shadow(uint64_t start, uint64_t end, int protection)
{
    if (!has_far_shadow(end) || !(protection & ALL_ACCESS))
        return true;
    uint64_t first = align_down(start + SHADOW_OFFSET, process.page_size), last = whole_pages(end + SHADOW_OFFSET);
    struct region part;
    for (uint64_t cursor = first; next_part(&cursor, last, &part);)
        if (part.kind != REGION_RESERVED)
            return false;
    return first >= end && guest_munmap(first, last - first) == 0;
}

static uint64_t choose_address(uint64_t hint, uint64_t size, int flags)
{
    const uint64_t lowest_hint = 1 << 16;
    hint = align_down(hint, process.page_size);
    if (hint >= lowest_hint && hint < ADDRESS_SPACE_END && is_vacant(hint, size))
        return hint;
    if (flags & MAP_HUGETLB) {
        const uint64_t largest_page = 1 << 30;
        return align_up(space_place(ZONE_MAPPINGS, size + 2 * largest_page), largest_page);
    }
    if (flags & ARCH_MAP_LOW)
        return space_place(ZONE_LOW, size);
    // Only a dynamic loader still passes MAP_DENYWRITE.
    uint64_t address = space_place(flags & MAP_DENYWRITE ? ZONE_CODE : ZONE_MAPPINGS, size);
    if (!address)
        address = shadow_plane.is_used ? place_with_far_shadow(size) : space_place(ZONE_FOREIGN, size);
    return address && (address < GUEST_WINDOW_END || is_vacant(address, size)) ? address : 0;
}

long guest_mmap(uint64_t address, uint64_t size, int protection, int flags, int descriptor, uint64_t offset)
{
    bool is_fixed = flags & (MAP_FIXED | MAP_FIXED_NOREPLACE);
    if (!size || (is_fixed && address % process.page_size))
        return -EINVAL;
    size = whole_pages(size);
    if (!size || (is_fixed && address + size < address))
        return -ENOMEM;
    bool has_stopped = begin_change(address, flags & MAP_FIXED ? address + size : address);
    if (flags & MAP_FIXED_NOREPLACE && !is_vacant(address, size))
        return end_change(has_stopped, -EEXIST);
    if (!is_fixed)
        address = choose_address(address, size, flags);
    if ((is_fixed ? !may_replace(address, address + size) : !address) ||
        !make_room_for_shadow(address, address + size, protection))
        return end_change(has_stopped, -ENOMEM);

    long result = raw_syscall(SYS_mmap, (long)address, (long)size, kernel_protection(protection),
                              (flags & ~MAP_FIXED_NOREPLACE) | MAP_FIXED, descriptor, (long)offset);
    // Some files, such as io_uring's, let only the kernel choose. It can still be asked for a place with shadow.
    if (result == -EINVAL && !is_fixed)
        result = raw_syscall(SYS_mmap, 0, (long)size, kernel_protection(protection), flags | ARCH_MAP_LOW, descriptor,
                             (long)offset);
    if (is_error(result))
        return end_change(has_stopped, result);
    address = result;
    drop_code(address, address + size);
    bool is_file = !(flags & MAP_ANONYMOUS);
    bool shared = (flags & MAP_TYPE) != MAP_PRIVATE;
    bool is_reserved = !(protection & ALL_ACCESS) && !shared && has_far_shadow(address + size);
    enum region_kind kind = is_file ? REGION_FILE : is_reserved ? REGION_RESERVED : REGION_ANONYMOUS;
    add_region((struct region){address, address + size, protection & ALL_ACCESS, kind, shared});
    end_change(has_stopped, 0);
    if (is_file && !shared && protection & PROT_EXEC)
        modules_mapped(address, descriptor, offset);
    return result;
}

static void forget_range(uint64_t start, uint64_t end)
{
    space_remove(start, end);
    TOOLS_CALL(memory_unmapped, start, end - start);
}

long guest_munmap(uint64_t address, uint64_t size)
{
    size = whole_pages(size);
    if (!is_page_range(address, size))
        return -EINVAL;
    uint64_t end = address + size;
    bool has_stopped = begin_change(address, end);
    drop_code(address, end);
    struct region part;
    while (next_part(&address, end, &part)) {
        if (part.kind == REGION_RUNTIME)
            continue;
        if (munmap((void *)part.start, part.end - part.start))
            return end_change(has_stopped, -errno);
        forget_range(part.start, part.end);
    }
    return end_change(has_stopped, 0);
}

static bool is_all_mapped(uint64_t start, uint64_t end)
{
    struct region part;
    for (uint64_t cursor = start; next_part(&cursor, end, &part); start = part.end)
        if (part.start != start || part.kind == REGION_RUNTIME)
            return false;
    return start == end;
}

long guest_mprotect(uint64_t address, uint64_t size, int protection, int key)
{
    if (address % process.page_size)
        return -EINVAL;
    uint64_t end = address + whole_pages(size);
    if (!size || end <= address)
        return size ? -ENOMEM : 0;
    struct region part;
    uint64_t start = protection & PROT_GROWSDOWN && space_find(address, &part) ? part.start : address;
    bool has_stopped = begin_change(start, end);
    if (!is_all_mapped(start, end) || !make_room_for_shadow(start, end, protection))
        return end_change(has_stopped, -ENOMEM);
    long result = raw_syscall(key < 0 ? SYS_mprotect : SYS_pkey_mprotect, (long)address, (long)(end - address),
                              kernel_protection(protection), key, 0, 0);
    protection &= ALL_ACCESS;
    while (!result && next_part(&start, end, &part)) {
        if (part.protection == protection)
            continue;
        drop_translations(part.start, part.end);
        part.protection = protection;
        if (part.kind == REGION_RESERVED)
            part.kind = REGION_ANONYMOUS;
        space_insert(part);
        if (part.kind != REGION_STACK)
            TOOLS_CALL(memory_protected, part.start, part.end - part.start, protection);
    }
    return end_change(has_stopped, result);
}

static long resize_in_place(struct region old, uint64_t new_size)
{
    uint64_t new_end = old.start + new_size;
    if (new_end > old.end && !is_vacant(old.end, new_end - old.end))
        return -ENOMEM;
    long result = raw_syscall(SYS_mremap, (long)old.start, (long)(old.end - old.start), (long)new_size, 0, 0, 0);
    if (!is_error(result) && new_end > old.end) {
        add_region((struct region){old.end, new_end, old.protection, old.kind, old.shared});
    } else if (!is_error(result) && new_end < old.end) {
        drop_code(new_end, old.end);
        forget_range(new_end, old.end);
    }
    return result;
}

static long move_mapping(struct region old, uint64_t new_size, int flags, uint64_t to)
{
    uint64_t old_size = old.end - old.start;
    if (!(flags & MREMAP_FIXED))
        to = space_place(ZONE_MAPPINGS, new_size);
    if (!to || !may_replace(to, to + new_size))
        return -ENOMEM;
    long result =
        raw_syscall(SYS_mremap, (long)old.start, (long)old_size, (long)new_size, flags | MREMAP_FIXED, (long)to, 0);
    if (is_error(result))
        return result;
    drop_code(old.start, old.end);
    drop_code(to, to + new_size);
    add_region((struct region){to, to + new_size, old.protection, old.kind, old.shared});
    if (!old_size)
        return result;
    TOOLS_CALL(memory_moved, old.start, to, min_u64(old_size, new_size));
    if (flags & MREMAP_DONTUNMAP)
        add_region(old);
    else
        forget_range(old.start, old.end);
    return result;
}

long guest_mremap(uint64_t address, uint64_t old_size, uint64_t new_size, int flags, uint64_t new_address)
{
    old_size = whole_pages(old_size);
    new_size = whole_pages(new_size);
    if (!is_page_range(address, new_size) || (flags & MREMAP_FIXED && !is_page_range(new_address, new_size)))
        return -EINVAL;
    bool has_stopped = flags & MREMAP_FIXED ? begin_change(0, UINT64_MAX) : begin_change(address, address + old_size);
    struct region old;
    if (!space_find(address, &old) || !is_all_mapped(address, address + old_size))
        return end_change(has_stopped, -EFAULT);
    old.start = address;
    old.end = address + old_size;
    long result = -ENOMEM;
    if (old_size && !(flags & (MREMAP_FIXED | MREMAP_DONTUNMAP)))
        result = resize_in_place(old, new_size);
    if (result == -ENOMEM && flags)
        result = move_mapping(old, new_size, flags, new_address);
    return end_change(has_stopped, result);
}

long guest_brk(uint64_t wanted)
{
    const int read_write = PROT_READ | PROT_WRITE;
    bool has_stopped = begin_change(max_u64(whole_pages(wanted), BREAK_START), whole_pages(current_break));
    uint64_t old_end = whole_pages(current_break), new_end = whole_pages(wanted);
    if (wanted < BREAK_START || wanted >= MAPPING_ZONE_START)
        return end_change(has_stopped, (long)current_break);
    if (new_end > old_end) {
        if (!space_is_free(old_end, new_end) || mmap((void *)old_end, new_end - old_end, read_write,
                                                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
            return end_change(has_stopped, (long)current_break);
        space_insert((struct region){old_end, new_end, read_write, REGION_ANONYMOUS, false});
    } else if (new_end < old_end) {
        drop_code(new_end, old_end);
        munmap((void *)new_end, old_end - new_end);
        space_remove(new_end, old_end);
    }
    if (wanted > current_break)
        TOOLS_CALL(memory_mapped, current_break, wanted - current_break, read_write);
    else if (wanted < current_break)
        TOOLS_CALL(memory_unmapped, wanted, current_break - wanted);
    current_break = wanted;
    return end_change(has_stopped, (long)wanted);
}

long guest_shmat(int id, uint64_t address, int flags)
{
    struct shmid_ds segment;
    if (shmctl(id, IPC_STAT, &segment))
        return -errno;
    uint64_t size = whole_pages(segment.shm_segsz);
    if (flags & SHM_RND)
        address = align_down(address, process.page_size);
    bool has_stopped = begin_change(address, address ? address + size : 0);
    if (address && (!is_page_range(address, size) || !may_replace(address, address + size)))
        return end_change(has_stopped, -EINVAL);
    if (!address && !(address = space_place(ZONE_MAPPINGS, size)))
        return end_change(has_stopped, -ENOMEM);
    if ((long)shmat(id, (void *)address, flags) == -1)
        return end_change(has_stopped, -errno);
    drop_code(address, address + size);
    int protection = PROT_READ | (flags & SHM_RDONLY ? 0 : PROT_WRITE) | (flags & SHM_EXEC ? PROT_EXEC : 0);
    add_region((struct region){address, address + size, protection, REGION_ANONYMOUS, true});
    return end_change(has_stopped, (long)address);
}

long guest_shmdt(uint64_t address)
{
    struct region region;
    if (!space_find(address, &region) || !region.shared)
        return -EINVAL;
    bool has_stopped = begin_change(address, region.end);
    if (shmdt((void *)address))
        return end_change(has_stopped, -errno);
    drop_code(address, region.end);
    forget_range(address, region.end);
    return end_change(has_stopped, 0);
}

void guest_stack_create(bool is_executable, uint64_t first_size)
{
    int protection = PROT_READ | PROT_WRITE | (is_executable ? PROT_EXEC : 0);
    first_size = whole_pages(first_size);
    if (mmap((void *)(STACK_TOP - first_size), first_size, protection,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_GROWSDOWN | MAP_STACK, -1, 0) == MAP_FAILED)
        fatal("cannot map the program's stack: %m");
    space_lock();
    space_insert((struct region){STACK_TOP - STACK_RESERVATION, STACK_TOP, protection, REGION_STACK, false});
    space_unlock();
}

// Beyond what is announced, frames become addressable as they are made.
uint64_t guest_stack_announce(void)
{
    const uint64_t most_announced = 256 << 20;
    struct rlimit limit;
    getrlimit(RLIMIT_STACK, &limit);
    uint64_t low = STACK_TOP - whole_pages(min_u64(limit.rlim_cur, most_announced));
    space_lock();
    if (low < announced_stack) {
        TOOLS_CALL(memory_mapped, low, announced_stack - low, PROT_READ | PROT_WRITE);
        announced_stack = low;
    }
    space_unlock();
    return STACK_TOP - whole_pages(min_u64(limit.rlim_cur, STACK_RESERVATION));
}
