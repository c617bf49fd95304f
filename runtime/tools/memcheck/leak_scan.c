// Marks the blocks that chains of pointers reach from the roots, then sorts the rest into lost ones and those lost
// with them. A pointer is an aligned word that is addressable and wholly defined.
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/containers/map.h"
#include "runtime/core/port.h"
#include "runtime/findings/binaries.h"
#include "runtime/findings/output.h"
#include "runtime/services/shadow/shadow.h"
#include "runtime/tools/memcheck/custom_blocks.h"
#include "runtime/tools/memcheck/fortran_main.h"
#include "runtime/tools/memcheck/leaks.h"
#include "runtime/tools/memcheck/other_allocators.h"

enum {
    WORD = sizeof(uint64_t),
    INDEX_BITS = 14,           // the index has an entry for each 16 KiB that holds a block...
    LARGEST_INDEXED = 1 << 16, // ...of at most this size
    SPARSE_RANGE = 256 << 10,  // from this size on, it pays to ask which pages were ever touched
};

struct scan {
    struct thread *thread;
    leak_nodes nodes, enclosures;
    struct map index;                 // the first of the nodes there, and in the upper half how many
    VECTOR(struct leak_node *) large; // those that are not in the index, in order
    uint64_t lowest, extent;
    VECTOR(struct leak_node *) unscanned;
    int pagemap;
    uint64_t key_rights; // the thread's own: memory under a protection key holds pointers too
    unsigned heuristics;
    pointer_visitor *visit; // if set, pointers go to it and are not followed
    void *context;

    // What is being scanned.
    uint64_t at, end;
    enum reach reach;         // of the memory that holds the pointers
    struct leak_node *leader; // with REACH_LOST: the block that they are lost with
    const struct leak_node *holder;
};

static uint64_t end_of(const struct leak_node *node)
{
    return node->start + max_u64(node->size, 1);
}

// ---- The blocks

static void add_node(const struct heap_block *block, void *context)
{
    *VECTOR_PUSH(&((struct scan *)context)->nodes) = (struct leak_node){
        .start = block->start,
        .size = block->size,
        .allocated = block->allocated,
        .is_root = block->is_library || block->is_inherited || other_allocators_made_for_themselves(block->allocated)};
}

// Of two that start together, the outer one comes first.
static int compare_nodes(const void *left, const void *right)
{
    const struct leak_node *a = left, *b = right;
    if (a->start != b->start)
        return a->start > b->start ? 1 : -1;
    return (a->size < b->size) - (a->size > b->size);
}

// A block that a custom allocator has cut others from is not judged itself.
static void gather_nodes(struct scan *scan)
{
    heap_visit(add_node, scan);
    size_t first_custom = scan->nodes.count;
    custom_visit(add_node, scan);
    for (size_t i = first_custom; i < scan->nodes.count; i++)
        scan->nodes.items[i].is_custom = true;
    if (!scan->nodes.count)
        return;
    struct leak_node *nodes = scan->nodes.items;
    qsort(nodes, scan->nodes.count, sizeof *nodes, compare_nodes);
    size_t kept = 0;
    for (size_t i = 0; i < scan->nodes.count; i++) {
        if (i + 1 < scan->nodes.count && nodes[i + 1].start < end_of(&nodes[i]))
            *VECTOR_PUSH(&scan->enclosures) = nodes[i];
        else
            nodes[kept++] = nodes[i];
    }
    scan->nodes.count = kept;
    scan->lowest = nodes[0].start;
    scan->extent = end_of(&nodes[kept - 1]) - scan->lowest;
}

static void index_nodes(struct scan *scan)
{
    for (size_t i = 0; i < scan->nodes.count; i++) {
        struct leak_node *node = &scan->nodes.items[i];
        if (node->size > LARGEST_INDEXED) {
            *VECTOR_PUSH(&scan->large) = node;
            continue;
        }
        uint64_t last = (end_of(node) - 1) >> INDEX_BITS;
        for (uint64_t key = node->start >> INDEX_BITS; key <= last; key++) {
            uint64_t entry = map_get(&scan->index, key);
            map_put(&scan->index, key, (entry ? entry : i) + (1ULL << 32));
        }
    }
}

// The first of `count` nodes that ends above `address`, or the one past them.
static struct leak_node *first_ending_above(struct leak_node *nodes, size_t count, uint64_t address)
{
    while (count) {
        size_t half = count / 2;
        bool is_below = end_of(&nodes[half]) <= address;
        nodes += is_below ? half + 1 : 0;
        count = is_below ? count - half - 1 : half;
    }
    return nodes;
}

static struct leak_node *large_node_at(const struct scan *scan, uint64_t address)
{
    size_t low = 0, high = scan->large.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (end_of(scan->large.items[middle]) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < scan->large.count && scan->large.items[low]->start <= address ? scan->large.items[low] : NULL;
}

static struct leak_node *node_at(const struct scan *scan, uint64_t address)
{
    uint64_t entry = map_get(&scan->index, address >> INDEX_BITS);
    struct leak_node *first = scan->nodes.items + (uint32_t)entry;
    struct leak_node *node = first_ending_above(first, entry >> 32, address);
    return node < first + (entry >> 32) && node->start <= address ? node : large_node_at(scan, address);
}

// ---- Pointers into a block that are the usual way to hold it

// A live leak check runs on a thread that has no guest, and so cannot use guest_read().
static struct thread *scanning_thread;

static void load_word(void *word)
{
    uint64_t *place = word;
    *place = *(const uint64_t *)*place;
}

static bool read_defined_word(uint64_t address, uint64_t *word)
{
    *word = address;
    return shadow_find(address, WORD, SHADOW_UNDEFINED | SHADOW_NO_READ) == WORD &&
           guest_try(scanning_thread, load_word, word);
}

// Whether the object at `address` starts with a pointer to a table of functions.
static bool has_virtual_table(uint64_t address)
{
    uint64_t table, function;
    struct region region;
    if (!read_defined_word(address, &table) || table % WORD || !module_at(table))
        return false;
    // An abstract class has zeros in place of its destructors.
    for (unsigned i = 0; i < 4 && read_defined_word(table + (uint64_t)i * WORD, &function); i++)
        if (function)
            return space_find(function, &region) && region.protection & PROT_EXEC;
    return false;
}

// The dynamic loader aligns some of its blocks, and keeps the pointer to free inside them.
static bool is_loaders(const struct leak_node *node)
{
    size_t depth = 0;
    const code_ref *frames = node->allocated ? call_stack_frames(node->allocated, &depth) : NULL;
    const struct module *caller =
        depth > 1 && code_ref_module(frames[1]) ? module_by_id(code_ref_module(frames[1])) : NULL;
    return caller && caller->role == ROLE_LOADER;
}

static bool is_glibcs_interior_pointer(const struct leak_node *node, uint64_t pointer)
{
    uint64_t offset = pointer - node->start, count;
    // The vector of thread-local blocks: a count, and two more entries than that of two words each.
    return is_loaders(node) ||
           (offset == 2ULL * WORD && read_defined_word(node->start, &count) && node->size == (count + 2) * offset);
}

static enum heuristic find_heuristic(const struct leak_node *node, uint64_t pointer, unsigned allowed)
{
    uint64_t offset = pointer - node->start, size = node->size, first, second;
    if (offset % WORD || !read_defined_word(node->start, &first))
        return HEURISTIC_NONE;
    if (allowed >> HEURISTIC_LENGTH & 1 && offset == WORD && first == size - WORD)
        return HEURISTIC_LENGTH;
    if (allowed >> HEURISTIC_NEW_ARRAY & 1 && offset == WORD && first && (size - WORD) % first == 0)
        return HEURISTIC_NEW_ARRAY;
    // The characters of the older std::string, after its length, capacity and reference count.
    if (allowed >> HEURISTIC_STRING & 1 && offset == 3ULL * WORD && read_defined_word(node->start + WORD, &second) &&
        first <= second && size == offset + second + 1)
        return HEURISTIC_STRING;
    if (allowed >> HEURISTIC_BASE_CLASS & 1 && has_virtual_table(node->start) && has_virtual_table(pointer))
        return HEURISTIC_BASE_CLASS;
    return HEURISTIC_NONE;
}

// ---- Following pointers

static void lose_with_leader(struct scan *scan, struct leak_node *node)
{
    if (node->reach != REACH_LOST || node == scan->leader)
        return;
    node->reach = REACH_INDIRECTLY_LOST;
    node->holder = scan->holder - scan->nodes.items + 1;
    scan->leader->indirect_bytes += node->size + node->indirect_bytes;
    node->indirect_bytes = 0;
    // An earlier block has been a leader, and has all that it points to.
    if (node > scan->leader)
        *VECTOR_PUSH(&scan->unscanned) = node;
}

static void follow(uint64_t pointer, void *context)
{
    struct scan *scan = context;
    struct leak_node *node = node_at(scan, pointer);
    if (!node)
        return;
    if (scan->reach == REACH_LOST) {
        lose_with_leader(scan, node);
        return;
    }
    if (pointer == node->start && scan->reach == REACH_CERTAIN)
        node->heuristic = HEURISTIC_NONE;
    if (node->reach >= scan->reach)
        return;
    enum reach reach = scan->reach;
    if (reach == REACH_CERTAIN && pointer != node->start && !is_glibcs_interior_pointer(node, pointer)) {
        node->heuristic = find_heuristic(node, pointer, scan->heuristics);
        reach = node->heuristic ? REACH_CERTAIN : REACH_POSSIBLE;
    }
    if (node->reach < reach) {
        node->reach = reach;
        *VECTOR_PUSH(&scan->unscanned) = node;
    }
}

// Keeps scan->at on the page that it reads, in case that faults.
static void scan_words(void *context)
{
    struct scan *scan = context;
    while (scan->at < scan->end) {
        uint64_t stop = min_u64(scan->end, align_up(scan->at + 1, process.page_size));
        uint64_t lowest = scan->lowest, extent = scan->extent;
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        for (uint64_t at = scan->at; at < stop; at += WORD) {
            uint64_t word = *(const uint64_t *)at;
            if (word - lowest >= extent || shadow_find(at, WORD, SHADOW_UNDEFINED) < WORD ||
                shadow_find_unaddressable(at, WORD) < WORD)
                continue;
            if (scan->visit)
                scan->visit(at, word, scan->context);
            else
                follow(word, scan);
        }
        scan->at = stop;
    }
}

static void scan_readable(struct scan *scan, uint64_t start, uint64_t end)
{
    scan->at = start;
    scan->end = end;
    while (!guest_try(scan->thread, scan_words, scan))
        scan->at = align_up(scan->at + 1, process.page_size);
}

// Leaves out the pages that the kernel has neither in memory nor in swap: reading them would only create them.
static void scan_range(struct scan *scan, uint64_t start, uint64_t end, bool if_written)
{
    enum { BATCH = 512, FILE_PAGE_BIT = 61, IN_USE_SHIFT = 62 };
    uint64_t page = process.page_size, entries[BATCH];
    start = align_up(start, WORD);
    end = align_down(end, WORD);
    bool is_sparse = if_written || start + SPARSE_RANGE <= end;
    while (is_sparse && start < end) {
        size_t wanted = min_u64(BATCH, (end - start) / page + 2) * sizeof *entries;
        ssize_t size = pread(scan->pagemap, entries, wanted, (off_t)(start / page * sizeof *entries));
        if (size < (ssize_t)sizeof *entries)
            break;
        for (size_t i = 0; i < size / sizeof *entries && start < end; i++) {
            uint64_t stop = min_u64(end, align_up(start + 1, page));
            if (entries[i] >> IN_USE_SHIFT && !(if_written && entries[i] >> FILE_PAGE_BIT & 1))
                scan_readable(scan, start, stop);
            start = stop;
        }
    }
    scan_readable(scan, start, end);
}

// The blocks of a custom allocator may lie inside a root, and are no part of it.
static void scan_root(uint64_t start, uint64_t end, bool if_written, void *context)
{
    struct scan *scan = context;
    const struct leak_node *last = scan->nodes.items + scan->nodes.count;
    const struct leak_node *node = first_ending_above(scan->nodes.items, scan->nodes.count, start);
    for (; node < last && node->start < end; node++) {
        scan_range(scan, start, node->start, if_written);
        start = end_of(node);
    }
    scan_range(scan, start, end, if_written);
}

static void scan_unscanned(struct scan *scan)
{
    while (scan->unscanned.count) {
        const struct leak_node *node = scan->unscanned.items[--scan->unscanned.count];
        scan->holder = node;
        if (!scan->leader)
            scan->reach = node->reach;
        scan_range(scan, node->start, node->start + node->size, false);
    }
}

static void scan_roots(struct scan *scan, void (*register_value)(uint64_t value, void *context))
{
    for (size_t i = 0; i < scan->enclosures.count; i++)
        scan_root(scan->enclosures.items[i].start, end_of(&scan->enclosures.items[i]), false, scan);
    leak_visit_roots(&(struct root_visitor){scan_root, register_value, scan});
}

static void mark_from_roots(struct scan *scan)
{
    scan->reach = REACH_CERTAIN;
    for (struct leak_node *node = scan->nodes.items; node < scan->nodes.items + scan->nodes.count; node++)
        if (node->is_root)
            follow(node->start, scan);
    scan_roots(scan, follow);
    scan_unscanned(scan);
}

// Optimised code drops a pointer after its last use, even that of a saved variable. One variable holds one block, so
// several from the same statement are lost for sure.
static void mark_from_fortran_main(struct scan *scan)
{
    struct leak_node *first = scan->nodes.items, *last = first + scan->nodes.count;
    struct map lost_counts = {0};
    for (const struct leak_node *node = first; node < last; node++)
        if (node->reach == REACH_LOST)
            map_put(&lost_counts, node->allocated, map_get(&lost_counts, node->allocated) + 1);
    scan->reach = REACH_POSSIBLE;
    for (const struct leak_node *node = first; node < last; node++)
        if (node->reach == REACH_LOST && map_get(&lost_counts, node->allocated) == 1 &&
            fortran_main_may_have_held(node->allocated))
            follow(node->start, scan);
    scan_unscanned(scan);
    map_clear(&lost_counts);
}

// Copying over a library's file takes away the variables that it has written, and so its pointers to blocks.
static void allow_for_overwritten_library(struct scan *scan)
{
    struct leak_node *lost = scan->nodes.items, *last = lost + scan->nodes.count;
    while (lost < last && lost->reach != REACH_LOST)
        lost++;
    const struct module *overwritten = lost < last ? binaries_find_overwritten() : NULL;
    if (!overwritten)
        return;
    log_note_once(NOTE_CHECK_OFF, "overwritten-roots", 0,
                  "%s was overwritten while it was loaded, which erases its variables, so lost blocks count as "
                  "possibly lost. To install a new build, remove the old file first",
                  overwritten->path);
    for (; lost < last; lost++)
        if (lost->reach == REACH_LOST)
            lost->reach = REACH_POSSIBLE;
}

static void find_leaders(struct scan *scan)
{
    scan->reach = REACH_LOST;
    for (struct leak_node *node = scan->nodes.items; node < scan->nodes.items + scan->nodes.count; node++)
        if (node->reach == REACH_LOST) {
            scan->leader = node;
            *VECTOR_PUSH(&scan->unscanned) = node;
            scan_unscanned(scan);
        }
}

static struct scan begin_scan(struct thread *thread)
{
    scanning_thread = thread;
    struct scan scan = {.thread = thread, .pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC)};
    scan.key_rights = arch_swap_key_rights(0);
    gather_nodes(&scan);
    return scan;
}

// Leaves the nodes.
static void end_scan(struct scan *scan)
{
    arch_swap_key_rights(scan->key_rights);
    if (scan->pagemap >= 0)
        close(scan->pagemap);
    map_clear(&scan->index);
    free(scan->large.items);
    free(scan->enclosures.items);
    free(scan->unscanned.items);
}

leak_nodes leak_scan(struct thread *thread, unsigned heuristics)
{
    struct scan scan = begin_scan(thread);
    scan.heuristics = heuristics;
    if (scan.nodes.count) {
        index_nodes(&scan);
        mark_from_roots(&scan);
        mark_from_fortran_main(&scan);
        allow_for_overwritten_library(&scan);
        find_leaders(&scan);
    }
    end_scan(&scan);
    return scan.nodes;
}

void leak_find_pointers(struct thread *thread, uint64_t start, uint64_t size, pointer_visitor *visit, void *context)
{
    struct scan scan = begin_scan(thread);
    scan.lowest = start;
    scan.extent = size;
    scan.visit = visit;
    scan.context = context;
    scan_roots(&scan, NULL);
    for (const struct leak_node *node = scan.nodes.items; node < scan.nodes.items + scan.nodes.count; node++)
        scan_range(&scan, node->start, node->start + node->size, false);
    end_scan(&scan);
    free(scan.nodes.items);
}
