// Holds a walk against the variable that it starts in, and reports it if that is certain.
#include <stdlib.h>

#include "runtime/tools/bounds/walk.h"
#include "runtime/tools/memcheck/memcheck.h"

// Section anchors let an optimiser see that static variables are neighbours, and so join loops over them.
static const bool optimiser_places_statics = ARCH_ELF_MACHINE == EM_PPC64;

struct run {
    const struct walk_plan *plan;
    const uint64_t *values;
    uint64_t changes[INPUT_COUNT];
};

static uint64_t value_in_round(const struct run *run, const struct form *form, uint64_t round)
{
    return form_terms(form, run->values) + form->constant + round * form_terms(form, run->changes);
}

static bool guard_holds(const struct run *run, const struct guard *guard, uint64_t round)
{
    uint64_t value = value_in_round(run, &guard->form, round);
    return guard->is_unsigned ? value == (uint32_t)value : (int64_t)value == (int32_t)value;
}

static bool reaches_slot(const struct run *run, const struct touch *store, uint64_t last_round)
{
    uint64_t first = value_in_round(run, &store->address, 0), last = value_in_round(run, &store->address, last_round);
    const struct walk_plan *plan = run->plan;
    for (const struct plan_input *input = plan->inputs; input < plan->inputs + plan->input_count; input++) {
        uint64_t address = (input->saved ? *input->saved : 0) + input->slot.address.constant;
        if (input->slot.size && input->input != store->slot && address < max_u64(first, last) + store->size &&
            address + input->slot.size > min_u64(first, last))
            return true;
    }
    return false;
}

// Whether the loop does what the plan says, as far as the walk's access in that round.
static bool is_foreseeable(const struct walk_plan *plan, const struct walk *walk, const uint64_t *values,
                           uint64_t round)
{
    struct run run = {plan, values, {0}};
    for (unsigned i = 0; i < plan->input_count; i++)
        run.changes[plan->inputs[i].input] = plan->inputs[i].change;
    for (const struct guard *guard = plan->guards; guard < plan->guards + plan->guard_count; guard++)
        if (!guard_holds(&run, guard, 0) || !guard_holds(&run, guard, round))
            return false;
    bool has_passed_access = false;
    for (const struct touch *store = plan->stores; store < plan->stores + plan->store_count; store++) {
        has_passed_access |= store->pc == walk->touch.pc;
        if (reaches_slot(&run, store, round - has_passed_access))
            return false;
    }
    return true;
}

// For an address in no variable.
static struct room unchecked_room(const struct thread *thread, uint64_t first, uint64_t last, uint64_t size)
{
    if (first >= max_u64(variables_known.high, thread->stack_high))
        return (struct room){.low = max_u64(variables_known.high, thread->stack_high), .high = INT64_MAX};
    if (first >= variables_known.high && first < thread->stack_low)
        return (struct room){.low = variables_known.high, .high = thread->stack_low};
    return (struct room){.low = min_u64(first, last), .high = max_u64(first, last) + size};
}

// An optimiser that knows two variables to be neighbours may make one loop cross from one to the other.
static void allow_for_joined_loops(const struct thread *thread, struct room *room)
{
    struct room next;
    if (room->layout && room->pc == thread->registers.pc) {
        room->low = thread_stack_pointer(thread) - ARCH_RED_ZONE;
        room->high = room->frame_address - ARCH_CALL_PUSH;
    }
    while (optimiser_places_statics && !room->layout && variables_static_room(room->high, &next))
        room->high = next.high;
    while (optimiser_places_statics && !room->layout && variables_static_room(room->low - 1, &next))
        room->low = next.low;
}

// A collector scans whole frames, from a scalar that marks a place on the stack.
static bool starts_at_local_scalar(const struct room *room, uint64_t address)
{
    struct variable variable;
    return room->layout && !(variables_identify(room, address, true, &variable) && variable.rank);
}

bool walk_check(struct thread *thread, const struct walk_plan *plan, const struct walk *walk, const uint64_t *inputs,
                uint64_t rounds, struct clear_range *clear)
{
    const struct touch *touch = &walk->touch;
    uint64_t first = form_terms(&touch->address, inputs) + touch->address.constant, step = llabs(walk->stride);
    uint64_t last = first + (rounds - 1) * walk->stride;
    struct room variable, room;
    bool is_checked = variables_may_hold(thread, first) &&
                      variables_find_room(thread, thread->registers.pc, first, &variable) &&
                      first + touch->size <= variable.high;
    room = is_checked ? variable : unchecked_room(thread, first, last, touch->size);
    if (is_checked && !plan->is_unoptimised)
        allow_for_joined_loops(thread, &room);
    // An optimiser may load a whole vector for the sake of a part of it.
    uint64_t slack = is_checked && !plan->is_unoptimised && !touch->is_write ? touch->size - 1 : 0;
    struct clear_range range = {room.low - slack, room.high - room.low - touch->size + 2 * slack};
    uint64_t good_rounds = (walk->stride > 0 ? range.low + range.reach - first : first - range.low) / step + 1;
    if (!is_checked || rounds <= good_rounds) {
        *clear = range;
        return true;
    }
    bool leaves_frame = last >= variable.frame_address || walk->stride < 0;
    if ((leaves_frame && starts_at_local_scalar(&variable, first)) || !is_foreseeable(plan, walk, inputs, good_rounds))
        return false;
    uint64_t wrong = first + good_rounds * walk->stride;
    struct overrun overrun = {variable, wrong - walk->stride, walk->stride > 0 ? max_u64(wrong, room.high) : wrong};
    // The last element that was touched names the member of a COMMON block.
    if (variable.layout || room.high != variable.high || overrun.inside - variable.low >= variable.high - variable.low)
        overrun.inside = first;
    memcheck_report_overrun(thread, call_stack_capture(thread, touch->pc, 0), &overrun, touch->size, touch->is_write);
    return false;
}
