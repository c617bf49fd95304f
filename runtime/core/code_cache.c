// A thread's code cache: its memory, its index of fragments, and the dropping of translations.
//
// Code is never freed piece by piece. A dropped fragment is diverted to the dispatcher, so links to it need no list,
// and a full cache is emptied whole.
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "runtime/core/adaptation.h"
#include "runtime/core/layout.h"
#include "runtime/core/lock.h"
#include "runtime/core/module_list.h"
#include "runtime/core/port.h"
#include "runtime/core/process.h"
#include "runtime/core/rules.h"
#include "runtime/core/translate.h"

enum { INDEX_PAGE_BITS = 12, TRACE_SLACK = 1 << 13, AREA_RESERVE = 1 << 20 };
_Static_assert(BLOCK_MAX_BYTES < 1 << INDEX_PAGE_BITS, "a block may reach only into the page after its own");

static struct lock lock = LOCK_INITIALIZER(LOCK_CODE_CACHES);
static struct engine *engines, *idle_engines;

// Only what is used costs memory, but `ulimit -v` counts it all.
static size_t cache_size(void)
{
    const size_t mebibyte = 1 << 20;
    struct rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    if (limit.rlim_cur != RLIM_INFINITY)
        return (engines ? 16 : 64) * mebibyte;
    return (engines ? 64 : 192) * mebibyte;
}

static size_t trace_size(void)
{
    return options_simulate_cache(&process.options) ? LONG_TRACE_SIZE : SHORT_TRACE_SIZE;
}

void cache_set_trace_limit(struct engine *engine)
{
    engine->thread->trace_limit = engine->trace + (probes.inline_accesses ? 0 : trace_size() / sizeof *engine->trace);
}

static void *take(uint8_t **cursor, size_t size)
{
    uint8_t *start = *cursor;
    *cursor += align_up(size, process.page_size);
    return start;
}

static struct area take_area(uint8_t **cursor, size_t size)
{
    uint8_t *start = take(cursor, size);
    return (struct area){.start = start, .at = start, .end = *cursor};
}

static void clear_lookup_table(struct engine *engine)
{
    for (size_t slot = 0; slot < LOOKUP_TABLE_SIZE; slot++)
        engine->cache.lookup_table[slot] = engine->cache.lookup_miss;
}

static struct engine *new_engine(void)
{
    size_t size = cache_size();
    uint8_t *base = (uint8_t *)space_map_new(ZONE_CACHES, size, PROT_READ | PROT_WRITE, REGION_RUNTIME);
    if (!base)
        return NULL;
    uint8_t *cursor = base + process.page_size;
    struct thread *thread = take(&cursor, sizeof *thread + 64 + sizeof(struct engine));
    struct engine *engine = (struct engine *)align_up((uint64_t)(thread + 1), 64);
    engine->thread = thread;
    thread->engine = engine;
    engine->cache.base = base;
    engine->cache.size = size;
    engine->signals.own_stack = take(&cursor, SIGNAL_STACK_SIZE);
    engine->cache.pause_page = take(&cursor, process.page_size);
    engine->trace = take(&cursor, trace_size() + TRACE_SLACK);
    // Fewer page faults and misses of the TLBs, for the one thread that surely has much code.
    const size_t alignment = engines ? process.page_size : HUGE_PAGE_SIZE;
    cursor = (uint8_t *)align_up((uint64_t)cursor, alignment);
    if (!engines)
        madvise(cursor, HUGE_PAGE_SIZE, MADV_HUGEPAGE);
    engine->cache.lookup_table = take(&cursor, LOOKUP_TABLE_SIZE * sizeof *engine->cache.lookup_table);
    engine->cache.data = take_area(&cursor, size / 8);
    engine->cache.cell_area = take_area(&cursor, size / 16);
    cursor = (uint8_t *)align_up((uint64_t)cursor, alignment);
    engine->cache.hot = take_area(&cursor, min_u64(size / 2, ARCH_JUMP_REACH));
    engine->cache.cold = take_area(&cursor, base + size - cursor);
    if (mprotect(engine->cache.hot.start, base + size - engine->cache.hot.start, PROT_READ | PROT_WRITE | PROT_EXEC))
        fatal("cannot make the code cache executable: %m");
    if (!engines)
        madvise(engine->cache.hot.start, base + size - engine->cache.hot.start, MADV_HUGEPAGE);
    engine->budget = cache_first_budget();
    engine->source = xmalloc(sizeof *engine->source);

    arch_emit_trampolines(engine);
    struct emitter emitter = emitter_start(engine, 0, MODE_PROGRAM);
    FOR_EACH_TOOL (tool, instrumenter)
        if (tool->instrumenter->emit_routines)
            tool->instrumenter->emit_routines(&emitter);
    engine->cache.hot.start = engine->cache.hot.at;
    engine->cache.cold.start = engine->cache.cold.at;
    engine->cache.data.start = engine->cache.data.at;
    clear_lookup_table(engine);
    return engine;
}

struct thread *engine_acquire(void)
{
    lock_acquire(&lock);
    struct engine *engine = idle_engines;
    if (engine) {
        idle_engines = engine->next_idle;
        engine->is_idle = false;
    } else if ((engine = new_engine())) {
        engine->next = engines;
        __atomic_store_n(&engines, engine, __ATOMIC_RELEASE);
    }
    lock_release(&lock);
    if (!engine)
        return NULL;
    *engine->thread = (struct thread){
        .engine = engine,
        .trace_next = engine->trace,
        .trace_start = engine->trace,
    };
    engine->modes = (struct mode_state){.exit_stack_pointer = UINT64_MAX};
    engine->hooks.awaited_count = engine->mode_stack.mpi_call.pc = 0;
    engine->signals.pending.info.si_signo = engine->signals.fault.info.si_signo = 0;
    engine->signals.held = engine->task.clear_tid = engine->task.robust_list = 0;
    engine->signals.guest_stack = (stack_t){.ss_flags = SS_DISABLE};
    engine->task.in_syscall = engine->signals.is_suspended = false;
    engine->safepoint.at_rest = false;
    return engine->thread;
}

struct engine *engines_first(void)
{
    return __atomic_load_n(&engines, __ATOMIC_ACQUIRE);
}

void engine_release(struct thread *thread)
{
    struct engine *engine = thread->engine;
    lock_acquire(&lock);
    engine->is_idle = true;
    engine->next_idle = idle_engines;
    idle_engines = engine;
    lock_release(&lock);
}

void engine_abandon(struct thread *thread)
{
    thread->trace_next = thread->trace_start;
    thread->engine->is_idle = true;
}

void *cache_data(struct engine *engine, size_t size)
{
    void *data = engine->cache.data.at;
    engine->cache.data.at += align_up(size, 8);
    return memset(data, 0, size);
}

void *code_cell_find(const struct thread *thread, uint64_t key)
{
    return map_get_pointer(&thread->engine->cache.cells, key);
}

void *code_cell(struct thread *thread, uint64_t key, size_t size)
{
    struct area *area = &thread->engine->cache.cell_area;
    void *cell = code_cell_find(thread, key);
    if (cell || size > (size_t)(area->end - area->at))
        return cell;
    cell = area->at;
    area->at += align_up(size, 8);
    map_put(&thread->engine->cache.cells, key, (uint64_t)cell);
    return cell;
}

bool cache_has_room(const struct engine *engine)
{
    return engine->cache.hot.end - engine->cache.hot.at > AREA_RESERVE &&
           engine->cache.cold.end - engine->cache.cold.at > AREA_RESERVE &&
           engine->cache.data.end - engine->cache.data.at > AREA_RESERVE;
}

struct fragment *fragment_add(struct engine *engine, struct destination destination, uint8_t *code, uint64_t start,
                              uint64_t end)
{
    struct fragment *fragment = arena_alloc(&engine->cache.arena, sizeof *fragment);
    uint64_t page = start >> INDEX_PAGE_BITS;
    *fragment = (struct fragment){
        .destination = destination,
        .code = code,
        .before = destination.pc - start,
        .after = end - destination.pc,
        .next_on_page = map_get_pointer(&engine->cache.pages, page),
    };
    map_put(&engine->cache.pages, page, (uint64_t)fragment);
    map_put(&engine->cache.fragments, fragment_key(destination), (uint64_t)fragment);
    return fragment;
}

static void harvest(struct engine *engine, const struct code_block *block)
{
    if (!block->profile || block->entry_offsets)
        return;
    if (block->looped) {
        *block->profile->executions += *block->looped / block->instruction_count;
        *block->looped = 0;
    }
    probes_harvest_block(engine->thread, block->profile);
    if (block->repetition)
        probes_harvest_block(engine->thread, block->repetition);
}

void probes_harvest(struct thread *owner)
{
    struct engine *engine = owner->engine;
    for (size_t i = 0; i < engine->cache.blocks.count; i++)
        harvest(engine, engine->cache.blocks.items[i]);
}

static void drain(struct engine *engine)
{
    if (engine->thread->trace_next != engine->thread->trace_start && !engine->task.is_vfork_child)
        trace_drain(engine->thread);
}

void fragment_kill(struct engine *engine, struct fragment *fragment)
{
    fragment->is_dead = true;
    map_remove(&engine->cache.fragments, fragment_key(fragment->destination));
    if (fragment->destination.entry == ENTRY_CALL_SITE)
        return;
    // With no room for the diversion, the thread empties its cache before it runs again.
    if (cache_has_room(engine))
        arch_divert(engine, fragment);
    else
        engine->cache.wants_flush = true;
    struct code_block *block = fragment->block;
    if (block && block->profile) {
        drain(engine);
        if (!engine->is_idle)
            harvest(engine, block);
        block->profile = block->repetition = NULL;
    }
}

static bool invalidate_page(struct engine *engine, uint64_t page, uint64_t start, uint64_t end)
{
    struct fragment *first = map_get_pointer(&engine->cache.pages, page);
    if (!first)
        return false;
    bool has_dropped = false;
    for (struct fragment **link = &first; *link;) {
        struct fragment *fragment = *link;
        if (!fragment->is_dead && fragment_start(fragment) < end && fragment_end(fragment) > start) {
            fragment_kill(engine, fragment);
            has_dropped = true;
        }
        if (fragment->is_dead)
            *link = fragment->next_on_page;
        else
            link = &fragment->next_on_page;
    }
    if (first)
        map_put(&engine->cache.pages, page, (uint64_t)first);
    else
        map_remove(&engine->cache.pages, page);
    return has_dropped;
}

static bool invalidate(struct engine *engine, uint64_t start, uint64_t end)
{
    const uint64_t most_pages_worth_visiting = 1 << 18;
    uint64_t first = max_u64(start >> INDEX_PAGE_BITS, 1) - 1, last = (end - 1) >> INDEX_PAGE_BITS;
    if (last - first > most_pages_worth_visiting) {
        engine->cache.wants_flush = true;
        return true;
    }
    bool has_dropped = false;
    for (uint64_t page = first; page <= last; page++)
        has_dropped |= invalidate_page(engine, page, start, end);
    return has_dropped;
}

bool cache_invalidate(uint64_t start, uint64_t end)
{
    bool has_dropped = false;
    for (struct engine *engine = engines; engine; engine = engine->next)
        has_dropped |= invalidate(engine, start, end);
    return has_dropped;
}

void code_retranslate(struct thread *thread, uint64_t start, uint64_t end)
{
    *VECTOR_PUSH(&thread->engine->cache.outdated) = (struct outdated_code){start, end};
    poll_arm(thread->engine);
}

bool code_awaits_retranslation(const struct thread *thread)
{
    return thread->engine->cache.outdated.count;
}

void cache_drop_outdated(struct engine *engine)
{
    for (size_t i = 0; i < engine->cache.outdated.count; i++)
        invalidate(engine, engine->cache.outdated.items[i].start, engine->cache.outdated.items[i].end);
    engine->cache.outdated.count = 0;
}

void area_give_back_unused(const struct area *area)
{
    uint64_t first = align_up((uint64_t)area->at, HUGE_PAGE_SIZE);
    if (first < (uint64_t)area->end)
        madvise((void *)first, (uint64_t)area->end - first, MADV_DONTNEED);
}

static void empty_area(struct area *area, bool gives_back)
{
    area->at = area->start;
    if (gives_back)
        area_give_back_unused(area);
}

// Returns whether it held enough for its memory to be worth giving back.
static bool empty(struct engine *engine)
{
    bool was_large = engine->cache.blocks.count >= FEWEST_BLOCKS_GIVEN_BACK;
    bool gives_back = was_large && !engine->budget.will_refill;
    engine->budget.will_refill = false;
    map_clear(&engine->cache.fragments);
    map_clear(&engine->cache.pages);
    arena_clear(&engine->cache.arena);
    engine->cache.blocks.count = 0;
    empty_area(&engine->cache.hot, gives_back);
    empty_area(&engine->cache.cold, gives_back);
    empty_area(&engine->cache.data, gives_back);
    return was_large;
}

static void give_back_tables(void)
{
    modules_drop_pages();
    malloc_trim(0);
}

void cache_flush(struct engine *engine)
{
    drain(engine);
    map_clear(&engine->cache.fragments); // first, since the harvest may grow a table of its own
    probes_harvest(engine->thread);
    if (empty(engine))
        give_back_tables();
    engine->cache.wants_flush = false;
    cache_set_trace_limit(engine);
    clear_lookup_table(engine);
}

void caches_discard(void)
{
    bool were_large = false;
    for (struct engine *engine = engines; engine; engine = engine->next)
        were_large |= empty(engine);
    if (were_large)
        give_back_tables();
}

void probes_changed(void)
{
    CHECK_RULE(rules_require_host_context(__func__));
    world_stop();
    for (struct engine *engine = engines; engine; engine = engine->next)
        engine->cache.wants_flush = true;
    world_resume();
}

struct code_block *cache_block_at(const struct engine *engine, const uint8_t *address)
{
    size_t low = 0, high = engine->cache.blocks.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (engine->cache.blocks.items[middle]->code <= address)
            low = middle + 1;
        else
            high = middle;
    }
    struct code_block *block = low ? engine->cache.blocks.items[low - 1] : NULL;
    return block && address < block->code + block->code_size ? block : NULL;
}

// Every loop of translated code writes to the poll page, and a fault there leaves the guest's state exact.
void poll_arm(struct engine *engine)
{
    engine->safepoint.poll_armed = true;
    raw_syscall(SYS_mprotect, (long)engine->cache.base, (long)process.page_size, PROT_NONE, 0, 0, 0);
}

void poll_disarm(struct engine *engine)
{
    engine->safepoint.poll_armed = false;
    raw_syscall(SYS_mprotect, (long)engine->cache.base, (long)process.page_size, PROT_READ | PROT_WRITE, 0, 0, 0);
}
