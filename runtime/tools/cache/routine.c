// Decides which groups of a hot block are bound, and keeps their watches. See routine.h.
#include "runtime/tools/cache/routine.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime/tools/cache/data_lines.h"

enum {
    CODE_SIZE = 8 << 20,
    // A group may break this often at first, and this often in a row after a long spell.
    FIRST_BREAKS = 4,
    MOST_BREAKS = 32,
};

struct watch {
    struct watch *next, **link; // among those of its slot
    struct group *group;
    struct cache_slot *slot;
    uint32_t position; // of the group's last use of the line
};

struct group {
    struct replay_plan *plan;
    uint64_t since; // the plan's runs when it was bound
    struct watch *watches;
    int32_t credit; // the runs that it has been bound for, less the price of its breaks
    uint16_t price; // about how many runs make up for a break
    uint16_t watch_count;
    uint8_t word;
    bool is_fetch, is_bound;
};

// Lists the groups that the plan's code takes to be bound.
struct routine {
    const uint8_t *code; // NULL if the list has changed
    size_t group_count;
    struct group *groups[];
};

// The group's first access from that one on, or NULL.
static const struct planned_access *next_of(const struct group *group, const struct planned_access *access)
{
    for (; !group->is_fetch && access < group->plan->accesses + group->plan->access_count; access++)
        if (access->word == group->word)
            return access;
    return NULL;
}

static const struct planned_access *first_of(const struct group *group)
{
    return next_of(group, group->plan->accesses);
}

// ---- Binding

// Returns false if the line is not in the cache, or is closed.
static bool watch_line(struct group *group, struct first_level *level, uint64_t line, uint32_t position)
{
    size_t index = first_level_find(level, line);
    struct cache_slot *slot = &level->slots[index];
    if (level->lines[index] != line || slot->base == SLOT_CLOSED)
        return false;
    struct watch *watch = level->watches[index];
    if (!watch || watch->group != group) {
        watch = &group->watches[group->watch_count++];
        *watch = (struct watch){level->watches[index], &level->watches[index], group, slot, 0};
        if (watch->next)
            watch->next->link = &watch->next;
        level->watches[index] = watch;
    }
    watch->position = position;
    return true;
}

static void remove_watches(struct group *group)
{
    for (const struct watch *watch = group->watches; watch < group->watches + group->watch_count; watch++) {
        *watch->link = watch->next;
        if (watch->next)
            watch->next->link = watch->link;
    }
    group->watch_count = 0;
}

static bool watch_lines(struct cache_thread *cache, struct group *group)
{
    const struct replay_plan *plan = group->plan;
    const unsigned bits = cache->d1.shape.line_bits;
    for (unsigned i = 0; group->is_fetch && i < plan->line_count; i++)
        if (!watch_line(group, &cache->i1, plan->first_line + i, i))
            return false;
    for (const struct planned_access *access = first_of(group); access; access = next_of(group, access + 1)) {
        uint64_t address = planned_address(access, plan->expected), first = address >> bits;
        uint64_t more = ((address + access->size - 1) >> bits) - first;
        if (address < cache->lowest_address || more > 1)
            return false;
        for (unsigned i = 0; i <= more; i++)
            if (!watch_line(group, &cache->d1, first + i, access->position + i))
                return false;
    }
    return true;
}

static void bind(struct cache_thread *cache, struct group *group)
{
    group->since = group->plan->runs;
    group->is_bound = watch_lines(cache, group);
    if (!group->is_bound) {
        remove_watches(group);
        group->credit -= group->price;
    }
}

// 0 if the routine has not run since the line was watched.
static uint64_t last_use(const struct watch *watch)
{
    const struct replay_plan *plan = watch->group->plan;
    return plan->runs == watch->group->since ? 0 : plan->ran_at + watch->position;
}

// A routine is in the middle of a run that it may not finish. The bound groups get their part of it so far.
static void interrupt(struct cache_thread *cache)
{
    const struct replay_plan *plan = cache->running;
    cache->running = NULL;
    cache->interrupted = cache->running_access;
    for (size_t i = 0; i < plan->routine->group_count; i++) {
        const struct group *group = plan->routine->groups[i];
        for (unsigned line = 0; group->is_fetch && line < group->watch_count; line++)
            group->watches[line].slot->used = cache->now + line;
        for (const struct planned_access *access = first_of(group); access; access = next_of(group, access + 1)) {
            if (access < cache->interrupted)
                data_lines_add_hits(cache, access, planned_address(access, plan->expected), 1,
                                    cache->now + access->position);
        }
    }
}

static void unbind(struct cache_thread *cache, struct group *group)
{
    struct replay_plan *plan = group->plan;
    if (plan == cache->running)
        interrupt(cache);
    uint64_t runs = plan->runs - group->since;
    for (const struct watch *watch = group->watches; watch < group->watches + group->watch_count; watch++)
        watch->slot->used = max_u64(watch->slot->used, last_use(watch));
    remove_watches(group);
    for (const struct planned_access *access = first_of(group); access; access = next_of(group, access + 1)) {
        data_lines_add_hits(cache, access, planned_address(access, plan->expected), runs, 0);
    }
    group->credit += (int32_t)min_u64(runs, MOST_BREAKS * group->price - group->credit) - group->price;
    group->is_bound = false;
    plan->code = cache->way_out;
}

// Afterwards the slot has a later time, or no watch.
static void review_watches(struct cache_thread *cache, struct first_level *level, size_t slot)
{
    // A group that has not run in all the time that the line took to grow old is not worth visiting again.
    uint64_t known = level->slots[slot].used;
    for (struct watch *watch = level->watches[slot], *next; watch; watch = next) {
        next = watch->next;
        if (last_use(watch) > known)
            level->slots[slot].used = max_u64(level->slots[slot].used, last_use(watch));
        else
            unbind(cache, watch->group);
    }
}

size_t routine_true_victim(struct cache_thread *cache, struct first_level *level, size_t slot)
{
    size_t first = (uint32_t)slot / (uint32_t)level->shape.ways * level->shape.ways;
    while (level->watches[slot]) {
        review_watches(cache, level, slot);
        slot = first_level_oldest(level, first, level->shape.ways);
    }
    return slot;
}

void routine_drop_watches(struct cache_thread *cache, struct first_level *level, size_t slot)
{
    while (level->watches[slot])
        unbind(cache, level->watches[slot]->group);
}

// ---- Routines

// Without a compiler, or memory for its code, the store has no room.
void routine_start(struct cache_thread *cache)
{
    struct routine_store *store = &cache->routines;
    const int protection = PROT_READ | PROT_WRITE | PROT_EXEC;
    void *code =
        &arch_routine_compiler ? mmap(NULL, CODE_SIZE, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) : MAP_FAILED;
    if (code == MAP_FAILED)
        return;
    madvise(code, CODE_SIZE, MADV_HUGEPAGE);
    store->next = code;
    store->end = store->next + CODE_SIZE;
    arch_routine_compiler.start(cache, &store->next);
    store->start = store->next;
}

// To begin with, every group whose word is the same as in the run before.
static struct routine *new_routine(struct replay_plan *plan, const uint64_t *event)
{
    uint8_t sizes[UINT8_MAX + 1] = {0};
    size_t group_count = plan->line_count > 0, watch_count = plan->line_count;
    for (const struct planned_access *access = plan->accesses; access < plan->accesses + plan->access_count; access++) {
        if (event[access->word] == plan->expected[access->word]) {
            group_count += !sizes[access->word]++;
            watch_count += 2;
        }
    }
    struct routine *routine = xmalloc(sizeof *routine + group_count * (sizeof(struct group *) + sizeof(struct group)) +
                                      watch_count * sizeof(struct watch));
    *routine = (struct routine){0};
    struct group *group = (struct group *)(routine->groups + group_count);
    struct watch *watches = (struct watch *)(group + group_count);
    for (int word = -1; word < plan->word_count; word++) {
        unsigned size = word < 0 ? plan->line_count : sizes[word];
        if (!size)
            continue;
        int price = 16 + (24 + 2 * plan->access_count) / size;
        *group = (struct group){.plan = plan,
                                .watches = watches,
                                .credit = FIRST_BREAKS * price,
                                .price = price,
                                .word = word < 0 ? 0 : word,
                                .is_fetch = word < 0};
        routine->groups[routine->group_count++] = group++;
        watches += word < 0 ? size : 2 * size;
    }
    return routine;
}

static const uint8_t *compile(struct cache_thread *cache, const struct replay_plan *plan)
{
    struct binding_choice bound = {0};
    for (size_t i = 0; i < plan->routine->group_count; i++) {
        const struct group *group = plan->routine->groups[i];
        *(group->is_fetch ? &bound.fetches : &bound.words[group->word]) = true;
    }
    return arch_routine_compiler.compile(cache, plan, &bound, &cache->routines.next);
}

// Returns whether all the groups that are left are bound.
static bool bind_groups(struct cache_thread *cache, struct replay_plan *plan, const uint64_t *event)
{
    struct routine *routine = plan->routine;
    bool is_ready = true;
    for (size_t i = routine->group_count; i-- > 0;) {
        struct group *group = routine->groups[i];
        if (group->is_bound && event[group->word] != plan->expected[group->word])
            unbind(cache, group);
        if (group->is_bound)
            continue;
        if (group->credit < 0) {
            routine->groups[i] = routine->groups[--routine->group_count];
            routine->code = NULL;
            continue;
        }
        plan->expected[group->word] = event[group->word];
        bind(cache, group);
        is_ready &= group->is_bound;
    }
    return is_ready;
}

void routine_prepare(struct cache_thread *cache, struct replay_plan *plan, const uint64_t *event)
{
    struct routine_store *store = &cache->routines;
    if (!(plan->routine && plan->routine->code) && store->end - store->next < ROUTINE_ROOM) {
        plan->countdown = UINT16_MAX;
        return;
    }
    plan->countdown = 1;
    if (!plan->has_expectations) {
        memcpy(plan->expected, event, plan->word_count * sizeof *event);
        plan->has_expectations = true;
        return;
    }
    if (!plan->routine) {
        plan->routine = new_routine(plan, event);
        store->count++;
    }
    if (!bind_groups(cache, plan, event))
        return;
    if (!plan->routine->code && store->end - store->next >= ROUTINE_ROOM)
        plan->routine->code = compile(cache, plan);
    if (plan->routine->code)
        plan->code = plan->routine->code;
}

void routine_free(struct cache_thread *cache, struct replay_plan *plan)
{
    struct routine *routine = plan->routine;
    if (!routine)
        return;
    for (size_t i = 0; i < routine->group_count; i++)
        if (routine->groups[i]->is_bound)
            unbind(cache, routine->groups[i]);
    free(routine);
    if (!--cache->routines.count)
        cache->routines.next = cache->routines.start;
}
