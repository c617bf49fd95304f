// Origins of undefined values: a kind above the id of a stack. Built for lean context, because new stack frames get
// theirs there.
#include "runtime/core/calls/stack_table.h"
#include "runtime/tools/memcheck/checker.h"
#include "runtime/tools/memcheck/value_flow.h"

enum { CACHED_PLACES = 1024 };

// The origins of the instructions that have made frames lately.
struct frame_origins {
    struct {
        uint64_t pc;
        uint32_t generation;
        origin_id origin;
    } places[CACHED_PLACES];
};

static uint32_t generation;

origin_id origin_make(enum origin_kind kind, stack_id stack)
{
    bool is_wanted = kind == ORIGIN_RECEIVED || process.options.track_origins != ORIGINS_NO;
    return is_wanted && stack && !(stack >> ORIGIN_KIND_SHIFT) ? (origin_id)kind << ORIGIN_KIND_SHIFT | stack : 0;
}

bool origin_describe(origin_id origin, struct related_stack *related)
{
    static const char *const headings[] = {
        [ORIGIN_HEAP] = "Uninitialised value was created by a heap allocation",
        [ORIGIN_STACK] = "Uninitialised value was created by a stack allocation",
        [ORIGIN_REQUEST] = "Uninitialised value was created by a client request",
    };
    origin = memcheck_creation(origin);
    if (!origin || origin >> ORIGIN_KIND_SHIFT >= COUNT_OF(headings))
        return false;
    related->role = RELATED_ORIGIN;
    related->heading = headings[origin >> ORIGIN_KIND_SHIFT];
    related->stack = memcheck_creation_stack(origin);
    return true;
}

void origin_thread_started(struct thread *thread)
{
    if (process.options.track_origins != ORIGINS_NO)
        memcheck_of(thread)->frame_origins = xcalloc(1, sizeof(struct frame_origins));
    if (tracks_value_origins())
        memcheck_of(thread)->value_flow = value_flow_create();
}

void shadow_define_received(uint64_t start, uint64_t size)
{
    shadow_define_exclusive(start, size);
    if (tracks_value_origins())
        value_origins_set(start, shadow_find_unaddressable(start, size), call_stack_capture(thread_current(), 0, 0));
}

void origin_forget_places(void)
{
    generation++;
}

// One frame, since the origin serves whoever calls the function.
static stack_id stack_of_place(uint64_t pc)
{
    stack_id stack = stack_table_intern(&pc, 1, stack_hash_step(0, pc))->id;
    return stack;
}

static origin_id frame_origin(struct thread *thread)
{
    uint64_t pc = thread->registers.pc;
    __auto_type place = &memcheck_of(thread)->frame_origins->places[(pc ^ pc >> 10) % CACHED_PLACES];
    if (UNLIKELY(place->pc != pc || place->generation != generation)) {
        host_enter(thread);
        place->origin = origin_make(ORIGIN_STACK, stack_of_place(pc));
        host_leave(thread);
        place->pc = pc;
        place->generation = generation;
    }
    return place->origin;
}

void origin_stack_grew(struct thread *thread, uint64_t start, uint64_t size)
{
    shadow_make_undefined(start, size, memcheck_of(thread)->frame_origins ? frame_origin(thread) : 0);
}
