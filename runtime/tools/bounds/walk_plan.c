// Follows one round of a loop, and works out its count and its walks. See walk.h.
#include <stdlib.h>
#include <string.h>

#include "runtime/services/variables/variables.h"
#include "runtime/tools/bounds/walk.h"

enum { LONGEST_ROUND = 1000, LONGEST_STRIDE = 1 << 24 };

DEFINE_THREAD_STATE(struct walk_state, walk_state_of);

struct analysis {
    struct machine machine;
    struct loop loop;
    uint64_t join; // where the paths of a conditional part meet again, or 0 outside one
    struct test staying;
    bool is_affine[INPUT_COUNT], is_used[INPUT_COUNT];
    uint64_t changes[INPUT_COUNT];
};

static bool is_inside(struct loop loop, uint64_t pc)
{
    return pc >= loop.head && pc < loop.end;
}

// Returns the next instruction to follow, or 0 if the loop is of no use.
static uint64_t follow_transfer(struct analysis *analysis, const struct instruction *instruction)
{
    uint64_t next = instruction->address + instruction->length, target = instruction->target;
    bool target_stays = is_inside(analysis->loop, target);
    if (instruction->flow == FLOW_JUMP && !analysis->join)
        return target_stays ? target : 0;
    struct test taken = {0};
    if (instruction->flow == FLOW_BRANCH)
        taken = arch_evaluate_branch(&analysis->machine, instruction);
    else if (instruction->flow != FLOW_JUMP)
        return 0;
    if (target_stays && target >= next) {
        analysis->join = max_u64(analysis->join, target);
        return next;
    }
    if (analysis->join || analysis->machine.has_passed_exit || target_stays == is_inside(analysis->loop, next))
        return 0;
    analysis->machine.has_passed_exit = true;
    analysis->staying = taken;
    analysis->staying.relation ^= !target_stays;
    return target_stays ? target : next;
}

static bool follow_round(struct analysis *analysis, uint64_t start)
{
    uint64_t pc = start;
    for (unsigned count = 0; count < LONGEST_ROUND; count++) {
        struct instruction instruction;
        if (!is_inside(analysis->loop, pc) || !read_instruction(pc, &instruction))
            return false;
        analysis->machine.is_conditional = analysis->join;
        if (instruction.flow == FLOW_NEXT) {
            arch_evaluate(&analysis->machine, &instruction);
            pc += instruction.length;
        } else {
            pc = follow_transfer(analysis, &instruction);
        }
        if (pc == analysis->join)
            analysis->join = 0;
        if (pc == start)
            return !analysis->join && analysis->machine.has_passed_exit;
    }
    return false;
}

// An input is affine if a round only adds a constant to it.
static void find_changes(struct analysis *analysis)
{
    struct machine *machine = &analysis->machine;
    for (unsigned input = 0; input < FIRST_SLOT + machine->slot_count; input++) {
        struct form value = machine->values[input];
        if (!value.is_known || value.term_count != 1 || value.inputs[0] != input || value.factors[0] != 1)
            continue;
        const struct slot *slot = input >= FIRST_SLOT ? &machine->slots[input - FIRST_SLOT] : NULL;
        if (slot && (machine->has_unknown_store ||
                     (slot->address.term_count &&
                      (!analysis->is_affine[slot->address.inputs[0]] || analysis->changes[slot->address.inputs[0]]))))
            continue;
        analysis->is_affine[input] = (slot && slot->size < sizeof(uint64_t)) || machine_widen(machine, value).is_known;
        analysis->changes[input] = value.constant;
    }
}

static bool is_affine(const struct analysis *analysis, const struct form *form)
{
    for (unsigned i = 0; i < form->term_count; i++)
        if (!analysis->is_affine[form->inputs[i]] || (int64_t)form->factors[i] != (int32_t)form->factors[i])
            return false;
    return form->is_known;
}

static void use(struct analysis *analysis, const struct form *form)
{
    for (unsigned i = 0; i < form->term_count; i++)
        analysis->is_used[form->inputs[i]] = true;
}

static bool find_countdown(struct analysis *analysis, struct countdown *countdown)
{
    struct test test = analysis->staying;
    if (!is_affine(analysis, &test.left) || !is_affine(analysis, &test.right))
        return false;
    int64_t rise = (int64_t)(form_terms(&test.left, analysis->changes) - form_terms(&test.right, analysis->changes));
    enum relation strict = rise > 0 ? IS_LESS : IS_GREATER, loose = rise > 0 ? IS_NOT_GREATER : IS_NOT_LESS;
    if (!rise || rise > LONGEST_STRIDE || rise < -LONGEST_STRIDE ||
        (test.relation != IS_NOT_EQUAL && test.relation != strict && test.relation != loose))
        return false;
    test.left.is_narrow = test.right.is_narrow = false;
    struct form gap = machine_add(&analysis->machine, rise > 0 ? test.right : test.left,
                                  rise > 0 ? test.left : test.right, -1, false);
    gap.constant += test.relation == loose;
    *countdown = (struct countdown){test, gap, llabs(rise), test.relation == IS_NOT_EQUAL};
    use(analysis, &test.left);
    use(analysis, &test.right);
    return is_affine(analysis, &gap);
}

struct round_count countdown_round_count(const struct countdown *countdown)
{
    bool is_power_of_two = !(countdown->step & (countdown->step - 1));
    return (struct round_count){is_power_of_two ? __builtin_ctzll(countdown->step) : 0,
                                countdown->ends_at_equality ? 0 : countdown->step - 1,
                                is_power_of_two ? 1 : countdown->step};
}

static void find_walks(struct analysis *analysis, struct walk_plan *plan, struct emitter *emitter)
{
    const struct machine *machine = &analysis->machine;
    struct walk walks[MOST_WALKS];
    int64_t unit = (int64_t)countdown_round_count(&plan->countdown).unit;
    uint64_t place = (analysis->loop.head * 0x9e3779b97f4a7c15) >> 32;
    // Stores come first, in case there is no room for all.
    unsigned count = machine->touch_count;
    for (unsigned i = 0; i < 2 * count && plan->walk_count < MOST_WALKS; i++) {
        const struct touch *touch = &machine->touches[i < count ? i : i - count];
        int64_t stride = (int64_t)form_terms(&touch->address, analysis->changes);
        if (touch->is_write != (i < count) || touch->is_conditional || !is_affine(analysis, &touch->address) ||
            !stride || stride > LONGEST_STRIDE || stride < -LONGEST_STRIDE || stride % unit)
            continue;
        struct clear_range *cached = walk_state_of(emitter->thread)->cache[place++ % RANGE_CACHE_SIZE];
        walks[plan->walk_count++] = (struct walk){.touch = *touch, .stride = stride, .cached = cached};
        use(analysis, &touch->address);
    }
    size_t size = plan->walk_count * sizeof *walks;
    plan->walks = memcpy(arena_alloc(emitter->arena, size), walks, size);
}

static bool uses_slots(const struct analysis *analysis)
{
    for (unsigned input = FIRST_SLOT; input < INPUT_COUNT; input++)
        if (analysis->is_used[input])
            return true;
    return false;
}

static bool list_conditions(struct analysis *analysis, struct walk_plan *plan, struct arena *arena)
{
    const struct machine *machine = &analysis->machine;
    plan->guards = arena_alloc(arena, machine->guard_count * sizeof *plan->guards);
    for (const struct guard *guard = machine->guards; guard < machine->guards + machine->guard_count; guard++) {
        if (is_affine(analysis, &guard->form)) {
            plan->guards[plan->guard_count++] = *guard;
            use(analysis, &guard->form);
        }
    }
    if (!uses_slots(analysis))
        return true;
    plan->stores = arena_alloc(arena, machine->touch_count * sizeof *plan->stores);
    for (const struct touch *touch = machine->touches; touch < machine->touches + machine->touch_count; touch++) {
        if (!touch->is_write)
            continue;
        if (!is_affine(analysis, &touch->address))
            return false;
        plan->stores[plan->store_count++] = *touch;
        use(analysis, &touch->address);
    }
    return true;
}

static void list_inputs(const struct analysis *analysis, struct walk_plan *plan, struct emitter *emitter)
{
    size_t count = 0;
    for (unsigned input = 0; input < INPUT_COUNT; input++)
        count += analysis->is_used[input];
    plan->inputs = arena_alloc(emitter->arena, count * sizeof *plan->inputs);
    for (unsigned input = 0; input < INPUT_COUNT; input++) {
        if (!analysis->is_used[input])
            continue;
        struct plan_input *listed = &plan->inputs[plan->input_count++];
        *listed = (struct plan_input){.input = input, .change = analysis->changes[input]};
        if (input < FIRST_SLOT) {
            listed->saved = arch_saved_register(emitter, input);
            continue;
        }
        listed->slot = analysis->machine.slots[input - FIRST_SLOT];
        if (listed->slot.address.term_count)
            listed->saved = arch_saved_register(emitter, listed->slot.address.inputs[0]);
    }
}

static struct walk_plan *make_plan(struct analysis *analysis, struct emitter *emitter, bool is_unoptimised)
{
    struct walk_plan plan = {.is_unoptimised = is_unoptimised};
    find_changes(analysis);
    if (!find_countdown(analysis, &plan.countdown))
        return NULL;
    find_walks(analysis, &plan, emitter);
    if (!plan.walk_count || !list_conditions(analysis, &plan, emitter->arena))
        return NULL;
    arch_prepare_walk_tests(emitter);
    list_inputs(analysis, &plan, emitter);
    return memcpy(arena_alloc(emitter->arena, sizeof plan), &plan, sizeof plan);
}

struct walk_plan *walk_plan_make(struct emitter *emitter, struct loop loop, uint64_t start)
{
    struct function_facts function;
    if (!variables_function_at(start, &function))
        return NULL;
    struct analysis *analysis = xcalloc(1, sizeof *analysis);
    analysis->loop = loop;
    analysis->machine.module_start = emitter->source->module->start;
    analysis->machine.module_end = emitter->source->module->end;
    analysis->machine.slot_bases = arch_slot_bases(function.is_unoptimised);
    for (unsigned input = 0; input < INPUT_COUNT; input++)
        analysis->machine.values[input] = form_input(input);
    struct walk_plan *plan =
        follow_round(analysis, start) ? make_plan(analysis, emitter, function.is_unoptimised) : NULL;
    free(analysis);
    return plan;
}

const struct plan_input *plan_input(const struct walk_plan *plan, unsigned input)
{
    const struct plan_input *found = plan->inputs;
    while (found->input != input)
        found++;
    return found;
}
