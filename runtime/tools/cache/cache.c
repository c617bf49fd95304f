// Settles the cache model, makes the simulators, and tells the map of data structures what the guest maps.
#include "runtime/tools/cache/cache.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/core/instrumenter.h"
#include "runtime/core/probes.h"
#include "runtime/findings/output.h"
#include "runtime/services/allocations/allocations.h"
#include "runtime/tools/cache/data_lines.h"
#include "runtime/tools/cache/inline.h"

DEFINE_THREAD_STATE(struct inline_state, inline_state_of);

static struct cache_geometry given_or(struct cache_geometry given, struct cache_geometry fallback)
{
    return given.size ? given : fallback;
}

// The launcher fills the options in from hwloc; these defaults serve where it could not.
struct cache_model cache_model(void)
{
    const struct options *options = &process.options;
    return (struct cache_model){
        .i1 = given_or(options->i1, (struct cache_geometry){32 << 10, 8, 64}),
        .d1 = given_or(options->d1, (struct cache_geometry){32 << 10, 8, 64}),
        .ll = given_or(options->ll, (struct cache_geometry){8 << 20, 16, 64}),
        .l2 = options->l2,
        .tlb = options->tlb,
        .l2_is_exclusive = options->l2.size && options->l2_exclusive,
    };
}

// The TLB and cache use have to see every hit.
bool cache_can_be_inline(void)
{
    struct cache_model model = cache_model();
    return &arch_cache_instrumenter && options_simulate_cache(&process.options) && !model.tlb.size &&
           !process.options.cacheuse && first_level_is_usual(model.i1) && first_level_is_usual(model.d1) &&
           level_shape_of(model.i1).sets >= FEWEST_INLINE_I1_SETS && model.ll.line_size == LINE_SIZE &&
           (!model.l2.size || model.l2.line_size == LINE_SIZE);
}

struct cache_thread *cache_open(struct thread *thread, struct cost_table *instructions)
{
    struct cache_thread *cache = xcalloc(1, sizeof *cache);
    cache->instructions = instructions;
    cache->now = FIRST_TIME;
    cache->is_simulating = options_simulate_cache(&process.options);
    if (cache->is_simulating)
        hierarchy_init(cache, cache_can_be_inline() ? arch_inline_hints(thread) : NULL);
    if (events.branches)
        cache->predictor = xcalloc(1, sizeof *cache->predictor);
    cache_set_charging(cache, true, NULL);
    return cache;
}

void cache_attach(struct thread *thread, struct cache_thread *cache, size_t cost_offset)
{
    *inline_state_of(thread) = (struct inline_state){
        .now = FIRST_TIME, .hint_bits = (HINT_COUNT - 1) * LINE_SIZE, .cache = cache, .cost_offset = cost_offset};
}

struct pending_references *cache_references_of(const struct thread *thread)
{
    return &inline_state_of(thread)->references;
}

void cache_charge_references(struct thread *thread, uint64_t *cost)
{
    struct inline_state *state = inline_state_of(thread);
    cost[EVENT_DR] += state->references.reads;
    cost[EVENT_DW] += state->references.writes;
    state->references = (struct pending_references){0};
    state->cache->now = state->now + LONGEST_ACCESS_TICKS;
}

void cache_settle(struct cache_thread *cache)
{
    if (cache->is_simulating)
        hierarchy_settle(cache);
}

void cache_empty(struct cache_thread *cache)
{
    if (cache->is_simulating && cache->now != FIRST_TIME)
        hierarchy_empty(cache);
    cache->now = FIRST_TIME;
    if (cache->predictor)
        memset(cache->predictor, 0, sizeof *cache->predictor);
}

void cache_visit_data(const struct cache_thread *cache,
                      void (*visit)(const struct record_data *data, const uint64_t *cost, void *context), void *context)
{
    for (data_id id = 0; id < cache->data.count; id++) {
        if (cache->data.items[id] && !cost_is_zero(cache->data.items[id])) {
            struct data_description data = data_map_describe(id);
            visit(&(struct record_data){data.kind, data.place}, cache->data.items[id], context);
        }
    }
}

void cache_zero(struct cache_thread *cache)
{
    for (data_id id = 0; id < cache->data.count; id++)
        if (cache->data.items[id])
            cost_clear(cache->data.items[id]);
}

static void record_model(const struct cache_model *model)
{
    const struct {
        const char *name, *note;
        struct cache_geometry geometry;
        long unit;
    } levels[] = {
        {"I1", "", model->i1, 1},
        {"D1", "", model->d1, 1},
        {"L2", model->l2_is_exclusive ? " exclusive" : " inclusive", model->l2, 1},
        {"LL", "", model->ll, 1},
        {"TLB", "", model->tlb, model->tlb.line_size},
    };
    char text[512];
    size_t length = 0;
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        struct cache_geometry geometry = levels[i].geometry;
        if (geometry.size)
            length += snprintf(text + length, sizeof text - length, "%s%s %ld,%ld,%ld%s", i ? "; " : "", levels[i].name,
                               geometry.size / levels[i].unit, geometry.ways, geometry.line_size, levels[i].note);
    }
    record_property(PROPERTY_CACHE_MODEL, text);
}

static void start(void)
{
    struct cache_model model = cache_model();
    long line_size = model.d1.line_size;
    if (process.options.cacheuse && (model.i1.line_size != line_size || model.ll.line_size != line_size))
        fatal("--cacheuse=yes needs the same line size in --I1, --D1 and --LL");
    if (model.l2_is_exclusive && (model.i1.line_size != line_size || model.l2.line_size != line_size))
        fatal("--L2-policy=exclusive needs the same line size in --I1, --D1 and --L2");
    record_model(&model);
}

static void give_range(struct thread *thread, uint64_t start, uint64_t size, data_id id)
{
    if (!size)
        return;
    if (thread && inline_state_of(thread)->cache) {
        trace_drain(thread);
        data_lines_close(inline_state_of(thread)->cache, start, size);
    }
    data_map_set(start, size, id);
}

static void thread_started(struct thread *thread, struct thread *parent)
{
    (void)parent;
    give_range(thread, thread->stack_low, thread->stack_high - thread->stack_low, DATA_ID_STACK);
}

// Every probe fails meanwhile, and its slow path does nothing.
static void thread_lent(struct thread *thread, bool is_lent)
{
    struct inline_state *state = inline_state_of(thread);
    if (!probes.inline_accesses)
        return;
    state->is_lent = is_lent;
    state->references = (struct pending_references){0};
    data_lines_forget_pages(state->cache);
    close_slot(state->cache, 0);
    state->cache->i1.slots->base = SLOT_CLOSED;
    first_level_forget_hints(&state->cache->i1);
    first_level_forget_hints(&state->cache->d1);
}

static void module_loaded(struct module *module)
{
    give_range(thread_current(), module->start, module->end - module->start, DATA_ID_MODULE);
}

static void module_unloaded(struct module *module)
{
    data_map_module_unloaded(module);
    for (const struct thread *thread = world_threads(); thread; thread = thread->next)
        if (inline_state_of(thread)->cache)
            data_lines_forget_pages(inline_state_of(thread)->cache);
}

static void memory_unmapped(uint64_t start, uint64_t size)
{
    if (!module_at(start))
        give_range(thread_current(), start, size, DATA_ID_OTHER);
}

static void allocated(struct thread *thread, uint64_t start, uint64_t size, uint64_t site)
{
    give_range(thread, start, size, data_map_heap_site(site ? module_code_ref(site) : 0));
}

const struct tool cache_tool = {
    .is_wanted = options_simulate_cache,
    .needs = {&allocations_tool},
    .instrumenter = &arch_cache_instrumenter,
    .allocated = allocated,
    .start = start,
    .thread_started = thread_started,
    .thread_lent = thread_lent,
    .module_loaded = module_loaded,
    .module_unloaded = module_unloaded,
    .memory_unmapped = memory_unmapped,
};
