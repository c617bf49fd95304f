// What a thread keeps for the tests of walks, and the services that those call when they fail. See walk.h.
#pragma once

#include "runtime/tools/bounds/walk.h"

enum { RANGE_WAYS = 4, MISSES_PER_PROMOTION = 251 };

// The ranges that one test has lately passed with. They are tried in order, so now and then a miss of the first two
// goes to the service, which moves its range to the front.
struct range_cache {
    struct anchored_range ways[RANGE_WAYS];
    uint64_t patience; // the misses until then
};

// A variable's room, or the gap between two.
struct known_room {
    struct anchored_range range;
    bool is_variable;
    bool is_lasting; // its anchor is being kept, so it may be cached
};

// Turns a room into the range of the values that one test may let pass.
struct range_fit {
    int64_t offset;        // from such a value to the address that it stands for
    int64_t shift, growth; // for the range's bias and count
};

// Of `size` bytes, of which `slack` may lie outside, and which must also fit `distance` further on.
static inline struct range_fit fit_access(int64_t offset, int64_t size, int64_t slack, int64_t distance)
{
    return (struct range_fit){offset, offset + slack + (distance < 0 ? distance : 0),
                              2 * slack - size + 1 - (distance < 0 ? -distance : distance)};
}

static inline struct range_fit walk_fit(const struct walk *walk)
{
    return fit_access(0, walk->size, walk_slack(walk), 0);
}

static inline struct range_fit sweep_fit(const struct sweep *sweep, int64_t distance)
{
    struct range_fit fit = fit_access(sweep->first.constant, sweep->span, sweep->slack, distance);
    fit.growth += sweep->shortfall;
    return fit;
}

static inline struct anchored_range range_fitted(struct anchored_range range, struct range_fit fit)
{
    bool has_room = fit.growth >= 0 || range.count > (uint64_t)-fit.growth;
    return (struct anchored_range){range.anchor, range.bias + fit.shift, has_room ? range.count + fit.growth : 0};
}

enum { WATCH_UNBOUND = 0, WATCH_OFF = -1 };

// A walk is watched if it has this cell.
struct watch {
    uint64_t bias, count;   // as in a range, with no anchor; or `count` is one of the values above
    uint64_t first;         // the address that this run first touched
    uint64_t last;          // 0 outside a scan's loop; the address that it has touched last, if it notes that
    uint64_t stack_pointer; // at the start of the run, which tells it from that of a recursive call
    uint64_t foreseen_first, foreseen_last; // of the sweep that started the watching
    struct range_cache cache;
    const struct walk *walk;
    struct watch *next;
};

// The count of a walk that only rises is an address, and has no bias.
static inline void watch_bind(struct watch *watch, const struct walk *walk, uint64_t bias, uint64_t count)
{
    watch->bias = bias;
    watch->count = walk_only_rises(walk) ? count - bias : count;
}

static inline int32_t scan_last_at_entry(const struct scan *scan)
{
    return scan->last.count != 0;
}

enum { KNOWN_ROOMS = 64, RECENT_ROOMS = 256, RECENT_ROOM_SHIFT = 3 };

// One cell for the whole thread.
struct watching {
    struct known_room rooms[KNOWN_ROOMS];
    struct known_room recent[RECENT_ROOMS]; // a cache of those, by address
    const struct known_room *recent_start;  // for translated code
    unsigned room_count, next_room;
    struct watch *watches;
};

static inline struct known_room *recent_room_at(struct watching *watching, uint64_t address)
{
    return &watching->recent[(address >> RECENT_ROOM_SHIFT) % RECENT_ROOMS];
}

// Translated code works in these, and leaves `first` and `distance` for a service.
struct workspace {
    uint64_t first, distance, rounds, partial_sum, factor;
};

THREAD_STATE(struct workspace, workspace_of);

// A service's data.
struct walk_test {
    struct watching *watching;
    const struct function_plan *plan;
    const struct sweep *sweep; // or one of the next two
    const struct walk *walk;
    const struct tail *tail;
    struct range_cache *cache;
    struct watch *watch;    // of a walk
    int64_t fixed_distance; // of a sweep, if that is a constant; otherwise 0
};

// ---- watch_probe.c. Lean.

// `first` lacks the constant of the sweep's sum.
void service_sweep(struct thread *thread, const struct service *service);
// `first` is the address of the access.
void service_watch(struct thread *thread, const struct service *service);
// `first` is the scan's, and its last access was `distance` further.
void service_scan(struct thread *thread, const struct service *service);
// `first` is the lead's, and the access is `distance` further.
void service_tail(struct thread *thread, const struct service *service);

// ---- watch.c. Host context, or after host_enter().

// NULL if the thread has no room for it.
struct watching *watching_of(struct thread *thread);
// Gives every way an anchor, as translated code needs.
void range_cache_prepare(struct range_cache *cache);
struct known_room watch_find_room(struct thread *thread, struct watching *watching, uint64_t pc, uint64_t address);
// For variables_find_range.
bool watch_find_range(struct thread *thread, uint64_t address, struct anchored_range *range);
void watch_start(struct thread *thread, const struct walk_test *test, uint64_t first, uint64_t last);
// For an access that has left the room which its run started in. Reports it if that is certain, or else may widen the
// watch, which may be NULL.
void watch_judge(struct thread *thread, const struct walk *walk, uint64_t first, uint64_t address, struct watch *watch);
// Tests a scan that has got as far as `last`, if its run is the thread's current one.
void watch_judge_scan(struct thread *thread, struct watch *watch, uint64_t last);
// For memcheck_before_invalid_access.
void watch_judge_scan_at(struct thread *thread, uint64_t pc, uint64_t address);
// Hook context too.
void watches_end(struct thread *thread);
