// Starts watches, and decides whether an access that has left its variable is certain to be wrong. See walk.h.
#include "runtime/tools/bounds/watch.h"

#include <stdlib.h>

#include "runtime/core/adaptation.h"
#include "runtime/tools/bounds/frames.h"
#include "runtime/tools/memcheck/memcheck.h"

DEFINE_THREAD_STATE(struct workspace, workspace_of);

static const uint64_t no_anchor;

struct watching *watching_of(struct thread *thread)
{
    struct watching *watching = code_cell(thread, (uint64_t)&no_anchor, sizeof *watching);
    if (watching && !watching->recent_start) {
        watching->recent_start = watching->recent;
        for (size_t i = 0; i < RECENT_ROOMS; i++)
            watching->recent[i].range.anchor = &no_anchor;
    }
    return watching;
}

static struct watch *first_watch(struct thread *thread)
{
    const struct watching *watching = code_cell_find(thread, (uint64_t)&no_anchor);
    return watching ? watching->watches : NULL;
}

void watches_end(struct thread *thread)
{
    for (struct watch *watch = first_watch(thread); watch; watch = watch->next)
        watch->count = WATCH_OFF;
}

void range_cache_prepare(struct range_cache *cache)
{
    for (struct anchored_range *way = cache->ways; way < cache->ways + COUNT_OF(cache->ways); way++)
        way->anchor = way->anchor ? way->anchor : &no_anchor;
}

struct known_room watch_find_room(struct thread *thread, struct watching *watching, uint64_t pc, uint64_t address)
{
    // Another thread may load a module meanwhile, and that must outdate the answer.
    uint64_t static_value = __atomic_load_n(&static_anchor, __ATOMIC_ACQUIRE);
    struct surroundings place;
    if (!variables_survey(thread, pc, address, &place))
        return (struct known_room){.range = {&no_anchor, 0, INT64_MAX}};
    const uint64_t *anchor = place.function ? frames_anchor(thread, &place) : &static_anchor;
    uint64_t value = !anchor ? 0 : place.function ? *anchor : static_value;
    struct known_room room = {{anchor ? anchor : &no_anchor, -place.room.low - value, place.room.high - place.room.low},
                              place.is_variable,
                              .is_lasting = anchor};
    if (room.is_lasting) {
        watching->rooms[watching->next_room++ % KNOWN_ROOMS] = room;
        watching->room_count = min_u64(watching->room_count + 1, KNOWN_ROOMS);
    }
    return room;
}

bool watch_find_range(struct thread *thread, uint64_t address, struct anchored_range *range)
{
    struct watching *watching = watching_of(thread);
    struct known_room room = watching ? watch_find_room(thread, watching, 0, address) : (struct known_room){0};
    *range = room.range;
    return room.is_lasting;
}

void watch_start(struct thread *thread, const struct walk_test *test, uint64_t first, uint64_t last)
{
    bool has_changed = false;
    for (size_t i = 0; i < test->sweep->walks.count; i++) {
        const struct walk *walk = test->sweep->walks.items[i];
        struct watch *watch = code_cell(thread, (uint64_t)walk, sizeof *watch);
        if (!watch || watch->stack_pointer)
            continue;
        *watch = (struct watch){.stack_pointer = thread_stack_pointer(thread),
                                .foreseen_first = test->sweep->is_counted ? first : 0,
                                .foreseen_last = last,
                                .walk = walk,
                                .next = test->watching->watches};
        // This run's entry has been passed.
        if (walk->scan) {
            watch->first = first - test->sweep->first.constant + walk->scan->first.constant;
            watch->last = scan_last_at_entry(walk->scan);
        }
        range_cache_prepare(&watch->cache);
        test->watching->watches = watch;
        has_changed = true;
    }
    for (unsigned i = 0; has_changed && i < FUNCTION_PARTS && test->plan->parts[i].end; i++)
        code_retranslate(thread, test->plan->parts[i].start, test->plan->parts[i].end);
}

static struct room with_joined_neighbours(const struct thread *thread, const struct walk *walk, struct room room)
{
    struct room next;
    if (room.layout && walk->may_join_locals && room.pc == thread->registers.pc) {
        room.low = thread_stack_pointer(thread) - ARCH_RED_ZONE;
        room.high = room.frame_address - ARCH_CALL_PUSH;
    }
    while (walk->may_join_statics && !room.layout && variables_static_room(room.high, &next))
        room.high = next.high;
    while (walk->may_join_statics && !room.layout && variables_static_room(room.low - 1, &next))
        room.low = next.low;
    return room;
}

// A collector scans whole frames, from a scalar that marks a place on the stack.
static bool may_scan_stack(const struct room *room, uint64_t first, const struct watch *watch)
{
    struct variable variable;
    if (!room->layout || (variables_identify(room, first, true, &variable) && variable.rank))
        return false;
    return !watch || watch->foreseen_first != first || watch->foreseen_last - first >= room->frame_address - first;
}

static bool is_long_array(const struct room *room, uint64_t address, const struct walk *walk)
{
    struct variable variable;
    return variables_identify(room, address, true, &variable) && variable.size > walk->size;
}

// A walk that passes from one array to the next with its first step is wrong either way. But a loop that starts one
// element off, as from 0 in Fortran, is far more common than one that is given the last element of an array.
static void blame_false_start(struct thread *thread, const struct walk *walk, uint64_t first, uint64_t address,
                              struct overrun *overrun)
{
    struct room entered;
    int64_t step = (int64_t)(address - first);
    bool is_from_start = step > 0 && first == overrun->room.low;
    if (!is_from_start && (llabs(step) == walk->size || step == walk->steady_stride) &&
        is_long_array(&overrun->room, first, walk) &&
        variables_find_room(thread, thread->registers.pc, address, &entered) && is_long_array(&entered, address, walk))
        *overrun = (struct overrun){entered, address, first};
}

void watch_judge(struct thread *thread, const struct walk *walk, uint64_t first, uint64_t address, struct watch *watch)
{
    struct room variable;
    if (!variables_find_room(thread, thread->registers.pc, first, &variable) || first + walk->size > variable.high)
        return;
    // Code that probes the stack runs through a frame before making it.
    if (variable.layout && first < thread_stack_pointer(thread) - ARCH_RED_ZONE)
        return;
    struct room room = with_joined_neighbours(thread, walk, variable);
    uint64_t bias = walk_slack(walk) - room.low,
             count = room.high - room.low + 2ULL * walk_slack(walk) - walk->size + 1;
    if (address + bias < count) {
        if (watch)
            watch_bind(watch, walk, bias, count);
        return;
    }
    if (may_scan_stack(&variable, first, watch))
        return;
    bool is_above = address >= room.low;
    if (walk->scan && watch) {
        uint64_t excess = is_above ? address + bias - count : ~(address + bias);
        address -= excess / llabs(walk->steady_stride) * walk->steady_stride;
    }
    struct overrun overrun = {variable, first, is_above ? max_u64(address, room.high) : address};
    // The member of a COMMON block that is named is the one that the walk has passed last.
    if (!variable.layout && room.high - room.low == variable.high - variable.low)
        overrun.inside = is_above ? variable.high - 1 : variable.low;
    blame_false_start(thread, walk, first, address, &overrun);
    memcheck_report_overrun(thread, call_stack_capture(thread, walk->pc, 0), &overrun, walk->size, walk->is_write);
}

// The first address was worked out and not seen, so it counts only if the scan can have come from there.
void watch_judge_scan(struct thread *thread, struct watch *watch, uint64_t last)
{
    int64_t distance = (int64_t)(last - watch->first), stride = watch->walk->steady_stride;
    if (watch->count == (uint64_t)WATCH_OFF || watch->stack_pointer != thread_stack_pointer(thread) ||
        distance % stride || distance / stride <= 0)
        return;
    watch->count = WATCH_OFF;
    watch_judge(thread, watch->walk, watch->first, last, watch);
}

void watch_judge_scan_at(struct thread *thread, uint64_t pc, uint64_t address)
{
    for (struct watch *watch = first_watch(thread); watch; watch = watch->next)
        if (watch->last && watch->walk->pc == pc)
            watch_judge_scan(thread, watch, address);
}
