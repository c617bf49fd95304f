// Decides which indexed accesses are checked, and which of those that leave their array are certain. See index.h.
#include "runtime/tools/bounds/index.h"

#include "runtime/tools/memcheck/memcheck.h"

DEFINE_THREAD_STATE(struct index_state, index_state_of);

// Old Fortran declares a tiny array, and indexes it by the distance to memory that it got elsewhere.
enum { SHORTEST_ARRAY = 3, FARTHEST_SLIP = 1 << 20 };

const struct index_check *index_check_make(struct emitter *emitter, uint64_t start, uint64_t frame_offset)
{
    const struct access *access = &emitter->instruction->accesses[0];
    struct function_facts function;
    struct room room;
    struct variable variable;
    if (!variables_function_at(emitter->pc, &function) ||
        !(frame_offset ? variables_room_in_frame(function.layout, frame_offset, start, &room)
                       : variables_static_room(start, &room)))
        return NULL;
    room.pc = emitter->pc;
    if (!variables_identify(&room, start, false, &variable) || variable.start != start || !variable.rank ||
        variable.size / variable.element_size < SHORTEST_ARRAY || room.high - room.low < access->size)
        return NULL;
    struct index_check *check = arena_alloc(emitter->arena, sizeof *check);
    *check = (struct index_check){start, room, access->size, access->kind == ACCESS_WRITE, function.is_by_gcc};
    return check;
}

// The start may be the end of the variable before. And Clang folds the constant of `a[i - 8]` into it even here.
static bool may_mean_neighbour(const struct index_check *check, const struct overrun *overrun)
{
    struct room other;
    struct variable variable;
    uint64_t address = overrun->outside;
    if (!(overrun->room.layout
              ? variables_room_in_frame(overrun->room.layout, overrun->room.frame_address, address, &other)
              : variables_static_room(address, &other)))
        return false;
    other.pc = overrun->room.pc;
    if (!variables_identify(&other, address, true, &variable))
        return true;
    return variable.start + variable.size == overrun->inside ||
           (!check->is_by_gcc && (variable.rank || variable.class == VALUE_OTHER));
}

void index_report(struct thread *thread, const struct index_check *check)
{
    uint64_t base = check->room.layout ? thread->registers.gpr[ARCH_FRAME_POINTER] : 0;
    struct overrun overrun = {check->room, check->start + base,
                              check->room.low + base + index_state_of(thread)->offset};
    overrun.room.low += base;
    overrun.room.high += base;
    overrun.room.frame_address += base;
    if (overrun.outside + FARTHEST_SLIP < overrun.room.low || overrun.outside > overrun.room.high + FARTHEST_SLIP)
        return;
    if (overrun.outside >= overrun.room.low)
        overrun.outside = max_u64(overrun.outside, overrun.room.high);
    if (may_mean_neighbour(check, &overrun))
        return;
    // gfortran indexes every member of a COMMON block from the block's start.
    if (!overrun.room.layout && overrun.outside >= overrun.room.high)
        overrun.inside = overrun.room.high - 1;
    memcheck_report_overrun(thread, call_stack_capture(thread, check->room.pc, 0), &overrun, check->size,
                            check->is_write);
}
