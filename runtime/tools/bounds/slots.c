// The words of memory that the analysis of loops follows. See slots.h.
#include "runtime/tools/bounds/slots.h"

#include <stdlib.h>

static bool is_epilogue(const struct basic_block *block)
{
    return !block->taken && !block->next;
}

// Optimised code may have another use for the register, so it must be set just once, from the stack pointer.
static bool keeps_frame_pointer(const struct flow_graph *graph)
{
    unsigned settings = 0;
    for (size_t i = 1; i < graph->blocks.count; i++) {
        const struct basic_block *block = &graph->blocks.items[i];
        for (uint32_t at = block->first_step; at < block->end_step && !is_epilogue(block); at++) {
            const struct step *step = &graph->code.steps.items[at];
            if (!step_writes(step, ARCH_FRAME_POINTER))
                continue;
            if (step->kind != STEP_SUM || step->a != ARCH_STACK_POINTER || step->b != NO_PLACE || block->loop)
                return false;
            settings++;
        }
    }
    return settings == 1;
}

bool slots_is_base(const struct slots *slots, unsigned place)
{
    return place == ARCH_STACK_POINTER || (place == ARCH_FRAME_POINTER && slots->has_frame_pointer);
}

bool slots_is_local(const struct slots *slots, const struct step *step)
{
    return slots_is_base(slots, step->a) && step->b == NO_PLACE;
}

static void note_taken_address(struct slots *slots, const struct step *step)
{
    // Where a call pushes nothing, the bottom of a frame holds only the link to its caller's.
    if (ARCH_CALL_PUSH != 0 && step->kind == STEP_STORE && slots_is_base(slots, step->to))
        *VECTOR_PUSH(&slots->taken) = (struct taken_address){step->to, 0};
    bool is_part_of_frame_setup =
        step->to == ARCH_STACK_POINTER || (slots_is_base(slots, step->to) && slots->facts->is_unoptimised);
    bool only_compares = step->to >= FIRST_COMPARISON && step->to < PLACE_COUNT;
    if (step_is_access(step) ? slots_is_local(slots, step)
                             : step->kind != STEP_SUM || is_part_of_frame_setup || only_compares)
        return;
    if (slots_is_base(slots, step->a) || slots_is_base(slots, step->b))
        *VECTOR_PUSH(&slots->taken) =
            (struct taken_address){slots_is_base(slots, step->a) ? step->a : step->b, step->constant};
}

static void note_effects(const struct slots *slots, const struct step *step, struct loop_effects *effects)
{
    bool may_be_pointer = step->size > sizeof(uint64_t) || (step->size == sizeof(uint64_t) && step->to != NO_PLACE);
    effects->calls |= step->kind == STEP_CALL;
    effects->moves_stack |= step_writes(step, ARCH_STACK_POINTER);
    effects->may_store_pointer |= step->kind == STEP_STORE && may_be_pointer && !slots_is_local(slots, step) &&
                                  (step->a != NO_PLACE || step->b != NO_PLACE);
}

// Code that pushes arguments takes addresses at other distances from the stack pointer than its slots have.
static bool moves_stack_in_its_body(const struct flow_graph *graph)
{
    for (size_t i = 1; i < graph->blocks.count; i++) {
        const struct basic_block *block = &graph->blocks.items[i];
        for (uint32_t at = block->first_step; at < block->end_step && !is_epilogue(block); at++) {
            const struct step *step = &graph->code.steps.items[at];
            if (step_writes(step, ARCH_STACK_POINTER) && (i > 1 || step->constant > 0))
                return true;
        }
    }
    return false;
}

void slots_start(struct slots *slots, const struct flow_graph *graph, const struct module *module,
                 const struct function_facts *facts)
{
    *slots = (struct slots){.module = module,
                            .facts = facts,
                            .has_frame_pointer = keeps_frame_pointer(graph),
                            .effects = xcalloc(graph->loops.count, sizeof *slots->effects)};
    for (size_t i = 1; i < graph->blocks.count; i++) {
        const struct basic_block *block = &graph->blocks.items[i];
        for (uint32_t at = block->first_step; at < block->end_step; at++) {
            note_taken_address(slots, &graph->code.steps.items[at]);
            note_effects(slots, &graph->code.steps.items[at], &slots->effects[block->loop]);
        }
    }
    if (ARCH_CALL_PUSH != 0 && slots->taken.count && moves_stack_in_its_body(graph))
        *VECTOR_PUSH(&slots->taken) = (struct taken_address){ARCH_STACK_POINTER, 0};
    for (size_t loop = 1; loop < graph->loops.count; loop++) {
        struct loop_effects *inner = &slots->effects[loop], *outer = &slots->effects[graph->loops.items[loop].parent];
        outer->calls |= inner->calls;
        outer->moves_stack |= inner->moves_stack;
        outer->may_store_pointer |= inner->may_store_pointer;
    }
}

void slots_free(struct slots *slots)
{
    free(slots->list.items);
    map_clear(&slots->by_place);
    free(slots->taken.items);
    free(slots->effects);
}

// An address leads to the slot if both are in one object. Only DWARF for unoptimised code tells where objects end.
static bool is_exposed(const struct slots *slots, const struct slot *slot)
{
    const struct function_facts *facts = slots->facts;
    const struct taken_address *nearest = NULL;
    if (slot->base == NO_PLACE)
        return true;
    for (const struct taken_address *taken = slots->taken.items; taken < slots->taken.items + slots->taken.count;
         taken++)
        if (taken->base == slot->base && taken->offset <= slot->offset && (!nearest || taken->offset > nearest->offset))
            nearest = taken;
    struct room room;
    if (!facts->has_frame_register || slot->base != facts->frame_register)
        return nearest;
    if (variables_room_in_frame(facts->layout, facts->frame_offset, slot->offset, &room) &&
        room.high - room.low > sizeof(uint64_t))
        return true;
    return nearest && !(variables_room_in_frame(facts->layout, facts->frame_offset, nearest->offset, &room) &&
                        (int64_t)room.high <= slot->offset);
}

int slots_find(struct slots *slots, unsigned base, int64_t offset, unsigned size)
{
    uint64_t key = (uint64_t)offset << 16 | min_u64(size, UINT8_MAX) << 8 | base,
             known = map_get(&slots->by_place, key);
    if (known)
        return (int)known - 1;
    struct slot slot = {.base = base, .size = size, .offset = offset};
    for (struct slot *other = slots->list.items; other < slots->list.items + slots->list.count; other++)
        if (other->base == base && other->offset < offset + size && offset < other->offset + other->size)
            slot.is_torn = other->is_torn = true;
    if (slots->list.count == MOST_SLOTS)
        return -1;
    slot.is_exposed = is_exposed(slots, &slot);
    *VECTOR_PUSH(&slots->list) = slot;
    map_put(&slots->by_place, key, slots->list.count);
    return (int)slots->list.count - 1;
}
