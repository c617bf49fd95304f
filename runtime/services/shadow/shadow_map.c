// Keeps shadow mapped wherever the guest has memory, and nowhere else. SHADOW_OFFSET is not a multiple of the page
// size, so the first and last shadow pages of a mapping may be shared with its neighbours.
//
// Inside the window all shadow addresses are ours. Beyond it ("far") they may be the runtime's or the guest's, so a
// page there is replaced or unmapped only if far_pages says that it is ours.
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/core/lock.h"
#include "runtime/core/port.h"
#include "runtime/findings/output.h"
#include "runtime/services/shadow/shadow.h"

enum {
    READ_WRITE = PROT_READ | PROT_WRITE,
    PRIVATE = MAP_PRIVATE | MAP_NORESERVE,
    SMALLEST_PATTERN = 1 << 20,
    LARGEST_PATTERN = 256 << 20,
    PATTERN_REPEATS = 4096, // a pattern grows rather than be mapped more often than this for one range
    MOST_PATTERNS = 6,
    SHORTEST_PATTERN_RANGE = 32 << 10,
    ON_DEMAND_STEP = 1 << 20,
    // The kernel allows a process 65,530 mappings, and half of them are left for the guest.
    MAPPING_BUDGET = 32000,
    MAPPINGS_BETWEEN_COUNTS = 3000,
};

// A file that repeats one shadow byte. Mapping it privately fills a range without touching memory.
struct pattern {
    uint8_t value;
    int descriptor;
    uint64_t size;
};

static struct lock lock = LOCK_INITIALIZER(LOCK_SHADOW_MAP);
static struct pattern patterns[MOST_PATTERNS] = {{.value = SHADOW_UNDEFINED}, {.value = SHADOW_NO_ACCESS}};
static struct sparse far_pages; // 1 for each far shadow page that is ours
static uint64_t least_pattern = SMALLEST_PATTERN;

bool shadow_has_filled_long_range;

static uint64_t page_slot(uint64_t shadow_address)
{
    return shadow_address / process.page_size * sizeof(uint32_t);
}

static bool is_far(uint64_t shadow_end)
{
    return shadow_end > align_up(SHADOW_OFFSET + GUEST_WINDOW_END, process.page_size);
}

static bool is_our_run(uint64_t start, uint64_t end, uint64_t *run_end)
{
    *run_end = sparse_run_end(&far_pages, page_slot(start), page_slot(end)) / sizeof(uint32_t) * process.page_size;
    return sparse_word(&far_pages, page_slot(start));
}

// ---- The kernel's limit on mappings

static long count_mappings(void)
{
    static char text[1 << 14];
    int file = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return MAPPING_BUDGET;
    long count = 0;
    for (ssize_t size; (size = read(file, text, sizeof text)) > 0;)
        while (size--)
            count += text[size] == '\n';
    close(file);
    return count;
}

// Untouched memory takes a mapping for each repeat of its pattern, and the pattern takes memory. So patterns grow as
// the mappings are used up, and together these steps reach beyond the guest's window.
static uint64_t pattern_size_for(long mappings)
{
    static const long mappings_before_growth[] = {4000, 8000, 12000, 22000};
    uint64_t size = SMALLEST_PATTERN;
    for (size_t i = 0; i < COUNT_OF(mappings_before_growth) && mappings >= mappings_before_growth[i]; i++)
        size *= 4;
    return size;
}

// Most new mappings merge with a neighbour or soon go again, so the real number is counted now and then.
static bool may_add_mappings(uint64_t count)
{
    static long counted, added_since;
    if (added_since > MAPPINGS_BETWEEN_COUNTS) {
        counted = count_mappings();
        added_since = 0;
        least_pattern = max_u64(least_pattern, counted < MAPPING_BUDGET ? pattern_size_for(counted) : 0);
    }
    added_since += (long)count;
    return counted + added_since < MAPPING_BUDGET;
}

bool shadow_may_add_mappings(unsigned count)
{
    lock_acquire(&lock);
    bool may = may_add_mappings(count);
    lock_release(&lock);
    return may;
}

// ---- Whole shadow pages

static bool map_if_free(uint64_t start, uint64_t size)
{
    long result = raw_syscall(SYS_mmap, (long)start, (long)size, READ_WRITE,
                              PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    // Old kernels and emulators take the address as a hint.
    if (result >= 0 && (uint64_t)result != start)
        raw_syscall(SYS_munmap, result, (long)size, 0, 0, 0, 0);
    return (uint64_t)result == start;
}

static bool claim_pages(uint64_t start, uint64_t end)
{
    if (!is_far(end))
        return true;
    for (uint64_t stop; start < end; start = stop) {
        if (!is_our_run(start, end, &stop) && !map_if_free(start, stop - start))
            return false;
        sparse_fill(&far_pages, page_slot(start), page_slot(stop), 1);
    }
    return true;
}

static void release_pages(uint64_t start, uint64_t end)
{
    bool far = is_far(end);
    for (uint64_t stop = end; start < end; start = stop) {
        if (far && !is_our_run(start, end, &stop))
            continue;
        munmap((void *)start, stop - start);
        if (far)
            sparse_fill(&far_pages, page_slot(start), page_slot(stop), 0);
    }
}

// A pattern that cannot grow keeps its size, which may be 0.
static void grow_pattern(struct pattern *pattern, uint64_t size)
{
    struct rlimit file_limit;
    if (size <= pattern->size || getrlimit(RLIMIT_FSIZE, &file_limit) != 0 || file_limit.rlim_cur < size)
        return;
    if (!pattern->descriptor) {
        int descriptor = memfd_create("mpigrind-shadow", MFD_CLOEXEC);
        if (descriptor < 0)
            return;
        pattern->descriptor = descriptor_protect(descriptor);
    }
    static uint8_t bytes[1 << 16];
    memset(bytes, pattern->value, sizeof bytes);
    while (pattern->size < size &&
           pwrite(pattern->descriptor, bytes, sizeof bytes, (off_t)pattern->size) == sizeof bytes)
        pattern->size += sizeof bytes;
}

// NULL if other values have taken all the patterns.
static struct pattern *pattern_of(uint8_t value)
{
    struct pattern *pattern = patterns;
    while (pattern < patterns + MOST_PATTERNS && pattern->value && pattern->value != value)
        pattern++;
    if (pattern == patterns + MOST_PATTERNS)
        return NULL;
    pattern->value = value;
    return pattern;
}

static bool map_pattern(uint64_t start, uint64_t end, uint8_t value)
{
    struct pattern *pattern = end - start < SHORTEST_PATTERN_RANGE ? NULL : pattern_of(value);
    if (!pattern)
        return false;
    grow_pattern(pattern, min_u64(max_u64((end - start) / PATTERN_REPEATS, least_pattern), LARGEST_PATTERN));
    if (!pattern->size || !may_add_mappings((end - start) / pattern->size + 2))
        return false;
    // An offset that follows from the address lets the kernel merge neighbours.
    for (uint64_t size; start < end; start += size) {
        uint64_t offset = start % pattern->size;
        size = min_u64(pattern->size - offset, end - start);
        if (mmap((void *)start, size, READ_WRITE, PRIVATE | MAP_FIXED, pattern->descriptor, (off_t)offset) ==
            MAP_FAILED)
            return false;
    }
    return true;
}

static bool map_filled(uint64_t start, uint64_t end, uint8_t value)
{
    if (mmap((void *)start, end - start, READ_WRITE, PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
        return false;
    if (value)
        memset((void *)start, value, end - start);
    return true;
}

static bool replace_pages(uint64_t start, uint64_t end, uint8_t value)
{
    if (start >= end)
        return true;
    if (!claim_pages(start, end))
        return false;
    if (value && map_pattern(start, end, value))
        return true;
    bool is_filled = map_filled(start, end, value);
    shadow_has_filled_long_range |= is_filled && value && end - start >= SHADOW_LONG_RANGE;
    return is_filled;
}

bool shadow_replace_pages(uint64_t shadow, uint64_t size, uint8_t value)
{
    lock_acquire(&lock);
    bool is_replaced =
        value ? map_pattern(shadow, shadow + size, value) : may_add_mappings(2) && map_filled(shadow, shadow + size, 0);
    lock_release(&lock);
    return is_replaced;
}

// ---- Whole guest pages

static bool is_mirrored(uint64_t address)
{
    uint64_t run_end;
    return page_state_run(address, address + 1, &run_end) == PAGE_MIRRORED;
}

// The shadow pages that only [start, end) needs.
static void own_pages(uint64_t start, uint64_t end, uint64_t *first, uint64_t *last)
{
    uint64_t page = process.page_size;
    *first = align_down(start + SHADOW_OFFSET, page) + (start && is_mirrored(start - 1) ? page : 0);
    *last = align_up(end + SHADOW_OFFSET, page) - (is_mirrored(end) ? page : 0);
}

static void fill_between(uint64_t start, uint64_t end, uint8_t value)
{
    if (start < end)
        memset((void *)start, value, end - start);
}

static void unmirror(uint64_t start, uint64_t end, enum page_state state)
{
    uint64_t first, last;
    if (end > SPARSE_SIZE - 2 * SHADOW_OFFSET)
        return;
    own_pages(start, end, &first, &last);
    page_state_set(start, end, state);
    fill_between(start + SHADOW_OFFSET, first, SHADOW_NO_ACCESS);
    fill_between(last, end + SHADOW_OFFSET, SHADOW_NO_ACCESS);
    release_pages(first, last);
}

static bool mirror(uint64_t start, uint64_t end, uint8_t value)
{
    uint64_t first, last;
    if (end > SPARSE_SIZE - 2 * SHADOW_OFFSET)
        return false;
    own_pages(start, end, &first, &last);
    if (!replace_pages(first, last, value)) {
        release_pages(first, last); // first, because the table of states may need some of their room
        unmirror(start, end, PAGE_ABSENT);
        return false;
    }
    if (value != SHADOW_NO_ACCESS) {
        fill_between(first, start + SHADOW_OFFSET, SHADOW_NO_ACCESS);
        fill_between(end + SHADOW_OFFSET, last, SHADOW_NO_ACCESS);
    }
    fill_between(start + SHADOW_OFFSET, first, value);
    fill_between(last, end + SHADOW_OFFSET, value);
    page_state_set(start, end, PAGE_MIRRORED);
    return true;
}

// The guest has this memory already, so there is no way back.
static void mirror_or_die(uint64_t start, uint64_t end, uint8_t value)
{
    if (mirror(start, end, value))
        return;
    if (end <= GUEST_WINDOW_END)
        fatal("no room for the shadow of a mapping of %lu bytes: %s; memory checking needs twice the program's "
              "address space (ulimit -v) and mappings (vm.max_map_count)",
              end - start, strerror(errno));
    log_line("Warning: the mapping at 0x%lx is out of the memory checker's reach, so it counts as not addressable",
             start);
}

bool shadow_map(uint64_t start, uint64_t size, uint8_t value)
{
    lock_acquire(&lock);
    bool mapped = mirror(start, start + size, value);
    lock_release(&lock);
    return mapped;
}

void shadow_reset(uint64_t start, uint64_t size, uint8_t value)
{
    uint64_t first = align_up(start, process.page_size), last = align_down(start + size, process.page_size);
    if (first >= last) {
        shadow_fill(start, size, value);
        return;
    }
    shadow_fill(start, first - start, value);
    shadow_fill(last, start + size - last, value);
    lock_acquire(&lock);
    mirror_or_die(first, last, value);
    lock_release(&lock);
}

// Pages that lie in several mappings may not move, and a pattern's may not grow. Their stand-in can do both.
static bool move_pages(uint64_t to, uint64_t size, uint64_t from, uint64_t from_size, bool *is_anonymous)
{
    if ((size <= from_size || *is_anonymous) &&
        mremap((void *)from, from_size, size, MREMAP_MAYMOVE | MREMAP_FIXED, to) != MAP_FAILED) {
        fill_between(to + from_size, to + size, SHADOW_NO_ACCESS);
        return true;
    }
    *is_anonymous = true;
    return map_filled(to, to + size, SHADOW_NO_ACCESS);
}

bool shadow_relocate(uint64_t to, uint64_t size, uint64_t from, uint64_t from_size, bool *is_anonymous)
{
    uint64_t first, last, inner = align_up(to + SHADOW_OFFSET, process.page_size),
                          inner_size = size - process.page_size;
    lock_acquire(&lock);
    own_pages(to, to + size, &first, &last);
    bool is_moved = move_pages(inner, inner_size, inner - to + from, from_size - process.page_size, is_anonymous) &&
                    replace_pages(first, inner, SHADOW_NO_ACCESS) &&
                    replace_pages(inner + inner_size, last, SHADOW_NO_ACCESS);
    if (is_moved)
        page_state_set(to, to + size, PAGE_MIRRORED);
    else
        unmirror(to, to + size, PAGE_ABSENT);
    unmirror(from, from + from_size, PAGE_ABSENT);
    lock_release(&lock);
    return is_moved;
}

// ---- The guest's mappings

void shadow_memory_mapped(uint64_t start, uint64_t size, int protection)
{
    uint64_t end = start + size, page = process.page_size;
    uint64_t first = align_up(start, page), last = align_up(end, page);
    lock_acquire(&lock);
    // Only the break starts or ends inside a page.
    if (start < first && !is_mirrored(start))
        mirror_or_die(first - page, first, SHADOW_NO_ACCESS);
    shadow_fill(start, min_u64(first, end) - start, 0);
    if (first < last && protection == PROT_NONE) {
        unmirror(first, last, PAGE_RESERVED);
    } else if (first < last) {
        mirror_or_die(first, last, 0);
        shadow_fill(end, last - end, SHADOW_NO_ACCESS);
    }
    lock_release(&lock);
}

void shadow_memory_unmapped(uint64_t start, uint64_t size)
{
    uint64_t first = align_up(start, process.page_size), last = align_up(start + size, process.page_size);
    lock_acquire(&lock);
    if (is_mirrored(start))
        shadow_fill(start, min_u64(first - start, size), SHADOW_NO_ACCESS);
    if (first < last)
        unmirror(first, last, PAGE_ABSENT);
    lock_release(&lock);
}

// Taking permissions away changes nothing: the hardware checks those, and the contents may be wanted again.
void shadow_memory_protected(uint64_t start, uint64_t size, int protection)
{
    if (protection == PROT_NONE)
        return;
    lock_acquire(&lock);
    for (uint64_t end = align_up(start + size, process.page_size), stop; start < end; start = stop)
        if (page_state_run(start, end, &stop) == PAGE_RESERVED)
            mirror_or_die(start, stop, 0);
    lock_release(&lock);
}

void shadow_memory_moved(uint64_t from, uint64_t to, uint64_t size)
{
    for (uint64_t at = from, stop; at < from + size && from != to; at = stop)
        if (page_state_run(at, from + size, &stop) == PAGE_MIRRORED && is_mirrored(to + (at - from)))
            shadow_move(to + (at - from), at, stop - at);
}

void shadow_map_on_demand(uint64_t start, uint64_t size)
{
    lock_acquire(&lock);
    page_state_set(start, start + size, PAGE_MIRRORED);
    lock_release(&lock);
}

static bool is_all_mirrored(uint64_t shadow_start, uint64_t size)
{
    uint64_t start = shadow_start - SHADOW_OFFSET, run_end;
    return page_state_run(start, start + size, &run_end) == PAGE_MIRRORED && run_end == start + size;
}

// Another thread may read this page before it is filled, and then misses one report of a wild access.
bool shadow_runtime_fault(uint64_t address)
{
    uint64_t size = process.page_size, page = align_down(address, size), step = align_down(address, ON_DEMAND_STEP);
    if (address < SHADOW_OFFSET || is_far(page + size))
        return false;
    if (is_all_mirrored(step, ON_DEMAND_STEP) && map_if_free(step, ON_DEMAND_STEP))
        return true;
    if (map_if_free(page, size)) {
        uint64_t boundary = page + SHADOW_OFFSET % size;
        if (!is_mirrored(page - SHADOW_OFFSET))
            fill_between(page, boundary, SHADOW_NO_ACCESS);
        if (!is_mirrored(boundary - SHADOW_OFFSET))
            fill_between(boundary, page + size, SHADOW_NO_ACCESS);
        return true;
    }
    // A thread that faulted at the same time has mapped it, if it is mapped at all.
    unsigned char resident;
    return raw_syscall(SYS_mincore, (long)page, 1, (long)&resident, 0, 0, 0) == 0;
}
