// Sums the threads' logs by allocation stack, and writes the leading stacks to the rank record.
#include "runtime/services/heap_use/heap_use.h"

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
static VECTOR(uint32_t) site_numbers; // by stack: from 1, or 0 for none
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
    while (UNLIKELY(stack >= site_numbers.count))
        *VECTOR_PUSH(&site_numbers) = 0;
    if (UNLIKELY(!site_numbers.items[stack])) {
        *VECTOR_PUSH(&sites) = (struct site){.stack = stack};
        site_numbers.items[stack] = sites.count;
    }
    return &sites.items[site_numbers.items[stack] - 1];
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
    uint64_t elapsed = thread_instructions(thread) - min_u64(thread_instructions(thread), log->timed_instructions);
    uint64_t *level = advance_to(instructions + elapsed);
    for (const struct heap_change *change = log->changes; change < log->changes + log->count; change++)
        apply(change, level);
    log->timed_instructions = thread_instructions(thread);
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

// Of sites that tie, the earlier leads. Few come near the top, so insertion is quicker than sorting them all.
static void mark_leaders_by(size_t measure)
{
    struct site *leaders[LEADING_STACKS + 1];
    size_t count = 0;
    for (struct site *site = sites.items; site < sites.items + sites.count; site++) {
        size_t place = count;
        for (; place && measure_of(leaders[place - 1], measure) < measure_of(site, measure); place--)
            leaders[place] = leaders[place - 1];
        leaders[place] = site;
        count += count < LEADING_STACKS;
    }
    for (size_t i = 0; i < count; i++)
        leaders[i]->is_leading |= measure_of(leaders[i], measure) > 0;
}

static void mark_leading_sites(void)
{
    for (struct site *site = sites.items; site < sites.items + sites.count; site++) {
        catch_up(site);
        site->is_leading = false;
    }
    mark_leaders_by(offsetof(struct record_heap_stack, bytes_at_peak));
    mark_leaders_by(offsetof(struct record_heap_stack, total_bytes));
    mark_leaders_by(offsetof(struct record_heap_stack, blocks));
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
