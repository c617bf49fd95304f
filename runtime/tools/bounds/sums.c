// Turns forms into the sums that a probe can work out at a loop's entry.
#include "runtime/tools/bounds/planning.h"

const struct slot *sum_slot_of(const struct planning *planning, symbol_id symbol)
{
    unsigned location = evaluation_symbol(&planning->evaluation, symbol)->location;
    return location < PLACE_COUNT ? NULL : &planning->evaluation.slots.list.items[location - PLACE_COUNT];
}

static struct operand operand_of(const struct planning *planning, symbol_id symbol)
{
    const struct slot *slot = sum_slot_of(planning, symbol);
    struct operand operand = operand_register(evaluation_symbol(&planning->evaluation, symbol)->location);
    if (slot)
        operand = (struct operand){slot->base == NO_PLACE ? OPERAND_STATIC : OPERAND_LOCAL, slot->base,
                                   .number = slot->offset};
    operand.is_narrow = symbol & NARROW || (slot && slot->size < sizeof(uint64_t));
    return operand;
}

bool sum_can_express(const struct planning *planning, const struct form *form)
{
    for (unsigned i = 0; i < form->count; i++)
        if (form->terms[i].factor != (int32_t)form->terms[i].factor)
            return false;
    FOR_EACH_SYMBOL (symbol, form)
        if (!sum_slot_of(planning, symbol) &&
            evaluation_symbol(&planning->evaluation, symbol)->location > COUNT_REGISTER)
            return false;
    return form->is_known;
}

bool sum_reads_exposed_slot(const struct planning *planning, const struct form *form)
{
    FOR_EACH_SYMBOL (symbol, form)
        if (sum_slot_of(planning, symbol) && sum_slot_of(planning, symbol)->is_exposed)
            return true;
    return false;
}

struct sum sum_make(const struct planning *planning, const struct form *form)
{
    struct sum sum = {form->constant, form->count, form->count ? xcalloc(form->count, sizeof *sum.terms) : NULL};
    for (unsigned i = 0; i < form->count; i++) {
        struct product *product = &sum.terms[i];
        product->factor = (int32_t)form->terms[i].factor;
        for (; product->degree < HIGHEST_DEGREE && form->terms[i].symbols[product->degree]; product->degree++)
            product->operands[product->degree] = operand_of(planning, form->terms[i].symbols[product->degree]);
    }
    return sum;
}

// A callee may have changed an exposed bound since it was set.
static struct form constant_if_known(void *context, symbol_id symbol)
{
    struct planning *planning = context;
    struct evaluation *evaluation = &planning->evaluation;
    uint32_t loop = evaluation_symbol(evaluation, symbol)->loop;
    const struct slot *slot = sum_slot_of(planning, symbol);
    struct form own = form_symbol(symbol);
    if (slot && slot->is_exposed && evaluation_is_invariant(evaluation, &own, loop))
        return own;
    struct form initial = evaluation_first_round(evaluation, &own, loop);
    return form_is_constant(&initial) ? initial : own;
}

struct form sum_at_entry(struct planning *planning, const struct form *form)
{
    return form_substitute(form, constant_if_known, planning);
}
