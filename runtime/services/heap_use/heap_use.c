// Sums the threads' logs by allocation stack, and writes the leading stacks to the rank record.
#include "runtime/services/heap_use/heap_use.h"

#include <stdlib.h>

#include "common/containers/map.h"
#include "runtime/core/lock.h"
#include "runtime/findings/output.h"

// By each of three measures. Naming a stack takes the merge far longer than counting it takes a rank.
enum { LEADING_STACKS = 100 };

struct site {
    stack_id stack;
    bool is_leading;
    int64_t live;       // below 0 while another thread's log still has the allocation
    uint64_t last_peak; // the number of the peak that counts.bytes_at_peak is of
    struct record_heap_stack counts;
};

DEFINE_THREAD_STATE(struct heap_log, heap_log_of);

static struct lock lock = LOCK_INITIALIZER(LOCK_HEAP_USE);
static VECTOR(struct site) sites;
static struct map site_numbers; // from 1, by stack
static int64_t live;
static uint64_t peak_count, instructions;
static struct record_heap profile = {.step_instructions = 1};

// A site that has not changed since the latest peak held then what it holds now. So a new peak visits no site.
static void catch_up(struct site *site)
{
    if (site->last_peak != peak_count)
        site->counts.bytes_at_peak = site->live > 0 ? site->live : 0;
    site->last_peak = peak_count;
}

static struct site *site_of(stack_id stack)
{
    size_t number = map_get(&site_numbers, stack);
    if (UNLIKELY(!number)) {
        *VECTOR_PUSH(&sites) = (struct site){.stack = stack};
        map_put(&site_numbers, stack, number = sites.count);
    }
    return &sites.items[number - 1];
}

// Returns the present step's level.
static uint64_t *advance_to(uint64_t now)
{
    while (now / profile.step_instructions >= HEAP_STEPS) {
        for (size_t i = 0; i < HEAP_STEPS; i++)
            profile.levels[i] = i < HEAP_STEPS / 2 ? max_u64(profile.levels[2 * i], profile.levels[2 * i + 1]) : 0;
        profile.step_instructions *= 2;
    }
    for (size_t step = instructions / profile.step_instructions; step < now / profile.step_instructions; step++)
        profile.levels[step + 1] = live > 0 ? live : 0;
    instructions = now;
    profile.step_count = now / profile.step_instructions + 1;
    return &profile.levels[profile.step_count - 1];
}

static void apply(const struct heap_change *change, uint64_t *level)
{
    struct site *site = site_of(change->stack);
    catch_up(site);
    if (change->kind != HEAP_ALLOCATED) {
        site->live -= (int64_t)change->size;
        live -= (int64_t)change->size;
        site->counts.short_lived_blocks += change->kind == HEAP_RELEASED_SOON;
        return;
    }
    site->live += (int64_t)change->size;
    live += (int64_t)change->size;
    site->counts.total_bytes += change->size;
    site->counts.blocks++;
    if (live > (int64_t)*level)
        *level = live;
    if (live > (int64_t)profile.peak_bytes) {
        profile.peak_bytes = live;
        profile.peak_instructions = instructions;
        peak_count++;
    }
}

static void apply_log(struct thread *thread)
{
    struct heap_log *log = heap_log_of(thread);
    uint64_t elapsed = thread->instructions - min_u64(thread->instructions, log->timed_instructions);
    uint64_t *level = advance_to(instructions + elapsed);
    for (const struct heap_change *change = log->changes; change < log->changes + log->count; change++)
        apply(change, level);
    log->timed_instructions = thread->instructions;
    log->bytes = log->count = 0;
}

void heap_use_apply_log(struct thread *thread)
{
    thread_need_libc(thread);
    lock_acquire(&lock);
    apply_log(thread);
    lock_release(&lock);
}

// ---- Writing

static uint64_t measure_of(const struct site *site, size_t offset)
{
    return *(const uint64_t *)((const char *)&site->counts + offset);
}

static int by_falling_measure(const void *left, const void *right, void *offset)
{
    const struct site *a = *(struct site *const *)left, *b = *(struct site *const *)right;
    uint64_t first = measure_of(a, *(size_t *)offset), second = measure_of(b, *(size_t *)offset);
    return first != second ? (first < second) - (first > second) : (a > b) - (a < b);
}

static void mark_leading_sites(void)
{
    size_t measures[] = {offsetof(struct record_heap_stack, bytes_at_peak),
                         offsetof(struct record_heap_stack, total_bytes), offsetof(struct record_heap_stack, blocks)};
    struct site **order = xcalloc(sites.count, sizeof(struct site *));
    for (size_t i = 0; i < sites.count; i++) {
        catch_up(order[i] = &sites.items[i]);
        order[i]->is_leading = false;
    }
    for (size_t *measure = measures; measure < measures + COUNT_OF(measures); measure++) {
        qsort_r(order, sites.count, sizeof(struct site *), by_falling_measure, measure);
        for (size_t i = 0; i < min_u64(sites.count, LEADING_STACKS); i++)
            order[i]->is_leading |= measure_of(order[i], *measure) > 0;
    }
    free(order);
}

// With the world stopped, so no thread has the lock.
static void write_profile(void)
{
    for (struct thread *thread = world_threads(); thread; thread = thread->next)
        apply_log(thread);
    if (!sites.count)
        return;
    record_append(RECORD_HEAP, &profile, sizeof profile);
    mark_leading_sites();
    struct record_heap_stack rest = {0};
    for (const struct site *site = sites.items; site < sites.items + sites.count; site++) {
        if (site->is_leading) {
            record_append_with_stack(RECORD_HEAP_STACK, &site->counts, sizeof site->counts, site->stack);
            continue;
        }
        rest.bytes_at_peak += site->counts.bytes_at_peak;
        rest.total_bytes += site->counts.total_bytes;
        rest.blocks += site->counts.blocks;
        rest.short_lived_blocks += site->counts.short_lived_blocks;
    }
    if (rest.blocks || rest.bytes_at_peak)
        record_append_with_stack(RECORD_HEAP_STACK, &rest, sizeof rest, 0);
}

static void forget_totals(void)
{
    for (struct site *site = sites.items; site < sites.items + sites.count; site++)
        site->counts = (struct record_heap_stack){.bytes_at_peak = site->counts.bytes_at_peak};
}

static void finish(struct thread *thread, const struct ending *ending)
{
    (void)thread;
    (void)ending;
    if (output_wants_costs())
        write_profile();
    forget_totals();
}

// The child has the parent's blocks, but did not allocate them.
static void forked(struct thread *thread)
{
    apply_log(thread);
    forget_totals();
}

const struct tool heap_use_tool = {
    .needs = {&call_stack_tool},
    .finish = finish,
    .checkpoint = write_profile,
    .forked = forked,
    .thread_ended = heap_use_apply_log,
};
