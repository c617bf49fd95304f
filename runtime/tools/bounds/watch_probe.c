// Runs when an address is outside the range that translated code has for it. Built for lean context.
#include "runtime/tools/bounds/watch.h"

static struct known_room room_at(struct thread *thread, struct watching *watching, uint64_t address)
{
    struct known_room *recent = recent_room_at(watching, address);
    if (range_holds(&recent->range, address))
        return *recent;
    for (unsigned i = 0; i < watching->room_count; i++)
        if (range_holds(&watching->rooms[i].range, address))
            return *recent = watching->rooms[i];
    host_enter(thread);
    struct known_room room = watch_find_room(thread, watching, thread->registers.pc, address);
    host_leave(thread);
    return room;
}

// The room at the address, cut down to where the walk's access may start.
static struct known_room room_for(struct thread *thread, const struct walk_test *test, uint64_t address,
                                  const struct walk *walk)
{
    struct known_room room = room_at(thread, test->watching, address);
    room.range = range_fitted(room.range, walk_fit(walk));
    return room;
}

static void remember(struct range_cache *cache, const struct known_room *room)
{
    if (!room->is_lasting)
        return;
    unsigned way = 0;
    while (way < RANGE_WAYS - 1 && memcmp(&cache->ways[way], &room->range, sizeof room->range) != 0)
        way++;
    memmove(cache->ways + 1, cache->ways, way * sizeof *cache->ways);
    cache->patience = MISSES_PER_PROMOTION;
    cache->ways[0] = room->range;
}

void service_sweep(struct thread *thread, const struct service *service)
{
    const struct walk_test *test = service->data;
    const struct sweep *sweep = test->sweep;
    thread->mode = service->mode;
    uint64_t first = workspace_of(thread)->first + sweep->first.constant;
    uint64_t last = sweep->is_counted ? first + workspace_of(thread)->distance - sweep->shortfall : first;
    struct known_room room = room_at(thread, test->watching, first);
    struct anchored_range starts = range_fitted(room.range, fit_access(0, sweep->span, sweep->slack, 0));
    if (range_holds(&starts, first) && range_holds(&starts, last) && (sweep->is_counted || !room.is_variable)) {
        room.range = range_fitted(room.range, sweep_fit(sweep, test->fixed_distance));
        remember(test->cache, &room);
    } else {
        host_enter(thread);
        watch_start(thread, test, first, last);
        host_leave(thread);
    }
    service_keep_event(thread, service);
}

void service_watch(struct thread *thread, const struct service *service)
{
    const struct walk_test *test = service->data;
    struct watch *watch = test->watch;
    uint64_t address = workspace_of(thread)->first;
    thread->mode = service->mode;
    if (watch->count == WATCH_UNBOUND) {
        struct known_room room = room_for(thread, test, address, test->walk);
        remember(&watch->cache, &room);
        watch_bind(watch, test->walk, *room.range.anchor + room.range.bias, room.range.count);
        if (!range_holds(&room.range, address))
            watch->count = WATCH_OFF;
    } else {
        watch->count = WATCH_OFF;
        if (watch->stack_pointer == thread_stack_pointer(thread)) {
            host_enter(thread);
            watch_judge(thread, test->walk, watch->first, address, watch);
            host_leave(thread);
        }
    }
    service_keep_event(thread, service);
}

void service_scan(struct thread *thread, const struct service *service)
{
    const struct walk_test *test = service->data;
    uint64_t first = workspace_of(thread)->first, last = first + workspace_of(thread)->distance;
    thread->mode = service->mode;
    struct known_room room = room_for(thread, test, first, test->walk);
    if (range_holds(&room.range, last)) {
        remember(test->cache, &room);
    } else if (room.is_variable) {
        host_enter(thread);
        watch_judge_scan(thread, test->watch, last);
        host_leave(thread);
    }
    service_keep_event(thread, service);
}

// What a loop leaves over is less than one of its rounds, and its last round may have begun that much too late.
void service_tail(struct thread *thread, const struct service *service)
{
    const struct walk_test *test = service->data;
    const struct walk *access = &test->tail->access;
    uint64_t first = workspace_of(thread)->first, address = first + workspace_of(thread)->distance;
    thread->mode = service->mode;
    struct known_room room = room_for(thread, test, first, access);
    uint64_t excess = *room.range.anchor + room.range.bias + address - room.range.count;
    if (range_holds(&room.range, address)) {
        remember(test->cache, &room);
    } else if (room.is_variable && excess < 2ULL * test->tail->lead->stride) {
        host_enter(thread);
        watch_judge(thread, access, first, address, NULL);
        host_leave(thread);
    }
    service_keep_event(thread, service);
}
