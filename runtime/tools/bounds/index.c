// Finds the accesses that add an index to the address of an array, and decides which of those that leave it are
// certain. See index.h.
#include "runtime/tools/bounds/index.h"

#include <stdlib.h>

#include "runtime/core/port.h"
#include "runtime/tools/bounds/steps.h"
#include "runtime/tools/bounds/watch.h"
#include "runtime/tools/memcheck/memcheck.h"

// Old Fortran declares a tiny array, and indexes it by the distance to memory that it got elsewhere.
enum { SHORTEST_ARRAY = 3, FARTHEST_SLIP = 1 << 20 };

// What a value was made from. The constants that were added to an index belong to the source's expression, so only
// those that were added to its root are kept.
struct root {
    enum { ROOT_NONE, ROOT_CONSTANT, ROOT_FRAME, ROOT_DYNAMIC } kind;
    uint8_t frame_register;
    bool has_index;
    bool may_be_distance;      // something unknown has been subtracted, which may have been an address too
    bool has_dropped_constant; // of a value with no root
    uint64_t constant;
    const struct dynamic_array *array; // whose address was loaded
};

struct tracing {
    const struct module *module;
    struct root roots[UNKNOWN_PLACE + 1];
};

static const struct root none;

static bool is_number(struct root root)
{
    return root.kind == ROOT_CONSTANT && !root.has_index;
}

static bool is_in_module(const struct tracing *tracing, uint64_t address)
{
    return address >= tracing->module->start && address < tracing->module->end;
}

static struct root add_roots(const struct tracing *tracing, struct root a, struct root b)
{
    struct root base = !a.kind || (is_number(a) && b.kind) ? b : a, other = !a.kind || (is_number(a) && b.kind) ? a : b;
    if (!base.kind)
        return (struct root){.has_dropped_constant = a.has_dropped_constant || b.has_dropped_constant};
    if (is_number(other)) {
        base.constant += other.constant;
        return base;
    }
    if (is_number(base) && !is_in_module(tracing, base.constant))
        return (struct root){.has_dropped_constant = base.constant || other.has_dropped_constant};
    base.has_index = true;
    // In `out[text + n - cursor]`, what is added to the distance is the true root.
    return other.kind || base.may_be_distance ? none : base;
}

static struct root root_of_sum(const struct tracing *tracing, const struct step *step)
{
    struct root a = tracing->roots[step->a], b = tracing->roots[step->b];
    if (step->factor != 1)
        b = is_number(b) ? (struct root){ROOT_CONSTANT, .constant = b.constant * step->factor} : none;
    // GCC may put a part of a local array's offset in the index, and then add the bare frame pointer to that.
    struct root frame = a.kind == ROOT_FRAME ? a : b;
    if (frame.kind == ROOT_FRAME && !frame.constant && !step->constant &&
        (a.has_dropped_constant || b.has_dropped_constant))
        return none;
    struct root sum = add_roots(tracing, a, b);
    sum.may_be_distance |= sum.kind && step->factor == -1 && !is_number(b);
    // Only a module with a fixed address has instructions that hold one beside an index.
    if (!sum.kind && tracing->module->bias)
        return (struct root){.has_dropped_constant = sum.has_dropped_constant || step->constant};
    sum = add_roots(tracing, sum, (struct root){ROOT_CONSTANT, .constant = step->constant});
    return step->is_narrow && !is_number(sum) ? none : sum;
}

static void reset_frame_roots(struct tracing *tracing)
{
    tracing->roots[ARCH_STACK_POINTER] = (struct root){ROOT_FRAME, .frame_register = ARCH_STACK_POINTER};
    tracing->roots[ARCH_FRAME_POINTER] = (struct root){ROOT_FRAME, .frame_register = ARCH_FRAME_POINTER};
}

// Where a call pushes, slots lie below the frame pointer. That spares the DWARF of code with another use for it.
static const struct dynamic_array *array_loaded_by(const struct step *step, struct root from)
{
    struct function_facts facts;
    if (step->kind != STEP_LOAD || step->size != sizeof(uint64_t) || from.kind != ROOT_FRAME || from.has_index ||
        from.frame_register != ARCH_FRAME_POINTER || ((int64_t)from.constant < 0) != (ARCH_CALL_PUSH != 0) ||
        !variables_function_at(step->pc, &facts) || !facts.has_frame_register ||
        facts.frame_register != ARCH_FRAME_POINTER)
        return NULL;
    return variables_dynamic_array(facts.layout, step->pc, (int64_t)(from.constant - facts.frame_offset));
}

// Returns the root of the step's sum.
static struct root follow(struct tracing *tracing, const struct step *step)
{
    struct root sum = step->kind == STEP_SUM || step_is_access(step) ? root_of_sum(tracing, step) : none;
    if (step->to >= PLACE_COUNT || !step_writes(step, step->to))
        return sum;
    struct root *result = &tracing->roots[step->to];
    *result = step->kind == STEP_SUM ? sum : none;
    if (step->kind == STEP_LOAD && is_number(sum) &&
        steps_read_table_entry(tracing->module, sum.constant, &result->constant))
        result->kind = ROOT_CONSTANT;
    const struct dynamic_array *array = array_loaded_by(step, sum);
    if (array)
        *result = (struct root){ROOT_DYNAMIC, .array = array};
    reset_frame_roots(tracing);
    return sum;
}

// A member's offset is added to the root too. Clang does the same with a constant column.
static bool is_start(const struct variable *variable, uint64_t address, bool is_by_gcc)
{
    if (!variable->rank || variable->size / variable->element_size < SHORTEST_ARRAY)
        return false;
    return address - variable->start <
           (is_by_gcc ? variable->element_size : variable->size / variable->dimensions[0].count);
}

static bool find_fixed_room(const struct function_facts *function, const struct step *step, struct root root,
                            struct room *room)
{
    struct variable variable;
    bool is_local = root.kind == ROOT_FRAME;
    if (is_local ? !function->has_frame_register || root.frame_register != function->frame_register ||
                       !variables_room_in_frame(function->layout, function->frame_offset, root.constant, room)
                 : !variables_static_room(root.constant, room))
        return false;
    room->pc = step->pc;
    return variables_identify(room, root.constant, false, &variable) &&
           is_start(&variable, root.constant, function->is_by_gcc) && room->high - room->low >= step->size &&
           room->high - room->low <= INT32_MAX;
}

static struct index_check *make_check(struct emitter *emitter, const struct function_facts *function,
                                      const struct step *step, struct root root)
{
    struct room room = {.frame_address = function->frame_offset, step->pc, function->layout, .is_dynamic = true};
    if (!root.array && !find_fixed_room(function, step, root, &room))
        return NULL;
    struct index_check *check = arena_alloc(emitter->arena, sizeof *check);
    *check = (struct index_check){root.constant,
                                  room,
                                  function->frame_register,
                                  step->size,
                                  step->kind == STEP_STORE,
                                  .is_by_gcc = function->is_by_gcc,
                                  .array = root.array};
    return check;
}

// `a` and `b` are the roots of the step's operands, which must be as the instruction found them.
static void find_index_register(struct index_check *check, const struct step *step, struct root a, struct root b)
{
    bool a_is_base = a.kind && !a.has_index;
    struct root base = a_is_base ? a : b;
    unsigned index = a_is_base ? step->b : step->a;
    if (!base.kind || base.has_index || (!a_is_base && step->factor != 1) || step->factor < 1 ||
        step->factor > UINT8_MAX || index >= ARCH_GPR_COUNT ||
        (base.kind != ROOT_CONSTANT) != (check->room.layout != NULL) ||
        (base.kind == ROOT_FRAME && base.frame_register != check->frame_register) ||
        base.constant + step->constant != check->room.low)
        return;
    const struct variable *array = check->array ? &check->array->variable : NULL;
    if (array && (array->rank != 1 || array->element_size != (uint64_t)step->factor || step->size > step->factor))
        return;
    check->index_register = index;
    check->index_scale = step->factor;
}

// A function's DWARF is read only once an access in it looks indexed.
bool indexes_plan(struct emitter *emitter, const struct module *module, struct function_extent function,
                  const struct index_check **checks)
{
    const struct block_source *source = emitter->source;
    struct step_list code = {.table = arch_table_address(module, function.start)};
    struct tracing tracing = {module, {[NO_PLACE] = {.kind = ROOT_CONSTANT}}};
    struct function_facts facts;
    bool has_any = false;
    reset_frame_roots(&tracing);
    for (unsigned i = 0; i < source->count; i++) {
        checks[i] = NULL;
        code.steps.count = 0;
        steps_read(&code, &source->instructions[i]);
        for (const struct step *step = code.steps.items; step < code.steps.items + code.steps.count; step++) {
            struct root a = tracing.roots[step->a], b = tracing.roots[step->b], root = follow(&tracing, step);
            if (!step_is_access(step) || !root.kind || !(root.has_index || root.array) ||
                !variables_function_at(step->pc, &facts) || !facts.is_unoptimised)
                continue;
            struct index_check *check = make_check(emitter, &facts, step, root);
            if (check && step == code.steps.items)
                find_index_register(check, step, a, b);
            checks[i] = check;
        }
        has_any |= checks[i] != NULL;
    }
    free(code.steps.items);
    return has_any;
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

// Gives the room and the access the addresses that they have in this call.
static bool locate(const struct index_check *check, const struct workspace *state, struct overrun *overrun)
{
    uint64_t base = check->room.layout ? state->first : 0;
    struct room *room = &overrun->room;
    struct variable array;
    *overrun = (struct overrun){check->room, .inside = check->start + base};
    room->low += base;
    room->high += base;
    room->frame_address += base;
    if (check->array) {
        if (!variables_measure(check->array, room->frame_address, &array))
            return false;
        overrun->inside = room->low = array.start;
        room->high = array.start + array.size;
    }
    overrun->outside = room->low + state->distance;
    return true;
}

void index_report(struct thread *thread, const struct index_check *check)
{
    struct overrun overrun;
    if (!locate(check, workspace_of(thread), &overrun))
        return;
    // A scaled index may wrap round into the room.
    if (overrun.outside >= overrun.room.low && overrun.outside + check->size <= overrun.room.high)
        return;
    if (overrun.outside + FARTHEST_SLIP < overrun.room.low || overrun.outside > overrun.room.high + FARTHEST_SLIP)
        return;
    if (overrun.outside >= overrun.room.low)
        overrun.outside = max_u64(overrun.outside, overrun.room.high);
    if (!check->array && may_mean_neighbour(check, &overrun))
        return;
    // gfortran indexes every member of a COMMON block from the block's start.
    if (!overrun.room.layout && overrun.outside >= overrun.room.high)
        overrun.inside = overrun.room.high - 1;
    memcheck_report_overrun(thread, call_stack_capture(thread, check->room.pc, 0), &overrun, check->size,
                            check->is_write);
}
