// Runs when an address is outside the range that translated code has for it. Built for lean context.
#include "runtime/tools/bounds/watch.h"

static const struct known_room *recall_room(struct watching *watching, uint64_t address)
{
    uint8_t *hint = &watching->hints[(address >> ROOM_HINT_SHIFT) % ROOM_HINTS];
    if (*hint < watching->room_count && range_holds(&watching->rooms[*hint].range, address))
        return &watching->rooms[*hint];
    for (unsigned i = 0; i < watching->room_count; i++) {
        if (range_holds(&watching->rooms[i].range, address)) {
            *hint = i;
            return &watching->rooms[i];
        }
    }
    return NULL;
}

// The room at the address, cut down to where an access of that size may start.
static struct known_room room_for(struct thread *thread, const struct walk_test *test, uint64_t address, uint64_t size,
                                  uint64_t slack)
{
    const struct known_room *recalled = recall_room(test->watching, address);
    struct known_room room;
    if (recalled) {
        room = *recalled;
    } else {
        host_enter(thread);
        room = watch_find_room(thread, test->watching, thread->registers.pc, address);
        host_leave(thread);
    }
    uint64_t widened = room.range.count + 2 * slack;
    room.range.bias += slack;
    room.range.count = widened < size ? 0 : widened - size + 1;
    return room;
}

static void remember(struct range_cache *cache, const struct known_room *room)
{
    if (!room->is_lasting)
        return;
    cache->ways[1] = cache->ways[0];
    cache->ways[0] = room->range;
}

void service_sweep(struct thread *thread, const struct service *service)
{
    const struct walk_test *test = service->data;
    const struct sweep *sweep = test->sweep;
    thread->mode = service->mode;
    uint64_t first = workspace_of(thread)->first + sweep->first.constant;
    uint64_t last = sweep->is_counted ? first + workspace_of(thread)->distance : first;
    struct known_room room = room_for(thread, test, first, sweep->span, sweep->slack);
    if (range_holds(&room.range, first) && range_holds(&room.range, last) && (sweep->is_counted || !room.is_variable)) {
        room.range.bias += sweep->first.constant;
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
        struct known_room room = room_for(thread, test, address, test->walk->size, walk_slack(test->walk));
        remember(&watch->cache, &room);
        watch->bias = *room.range.anchor + room.range.bias;
        watch->count = range_holds(&room.range, address) ? room.range.count : (uint64_t)WATCH_OFF;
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

// What a loop leaves over is less than one of its rounds, and its last round may have begun that much too late.
void service_tail(struct thread *thread, const struct service *service)
{
    const struct walk_test *test = service->data;
    const struct walk *access = &test->tail->access;
    uint64_t first = workspace_of(thread)->first, address = first + workspace_of(thread)->distance;
    thread->mode = service->mode;
    struct known_room room = room_for(thread, test, first, access->size, walk_slack(access));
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
