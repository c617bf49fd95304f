// Symbolic execution of a function. See evaluation.h.
#include "runtime/tools/bounds/evaluation.h"

#include <stdlib.h>
#include <string.h>

// An odd value is a lone symbol, and an even one indexes the forms. A state has a value for each location.
enum { UNCHANGED = 0, UNKNOWN = 1 };
// Paths whose values differ by more than this may have chosen between objects.
enum { LARGEST_DRIFT = 256 };

struct exit {
    uint32_t target;
    value_id *state;
    value_id zero; // what the branch that leaves has found to be 0, or UNCHANGED
};

struct loop_states {
    value_id *entry; // in the symbols of the loop around
    value_id *latch; // at the end of a round
    VECTOR(struct exit) exits;
};

static const struct form unknown;

// ---- Values

static symbol_id new_symbol(struct evaluation *evaluation, struct value_symbol symbol)
{
    *VECTOR_PUSH(&evaluation->symbols) = symbol;
    return 2 * (evaluation->symbols.count - 1);
}

static struct form new_unknown(struct evaluation *evaluation, enum symbol_kind kind)
{
    return form_symbol(new_symbol(evaluation, (struct value_symbol){.kind = kind}));
}

struct form evaluation_form(const struct evaluation *evaluation, value_id value)
{
    return value <= UNKNOWN ? unknown : value & 1 ? form_symbol(value >> 1) : evaluation->forms.items[value / 2];
}

static value_id keep(struct evaluation *evaluation, const struct form *form)
{
    if (!form->is_known)
        return UNKNOWN;
    if (form_lone_symbol(form) && !form->constant)
        return form_lone_symbol(form) << 1 | 1;
    *VECTOR_PUSH(&evaluation->forms) = *form;
    return 2 * (evaluation->forms.count - 1);
}

static const struct slot *slot_of(const struct evaluation *evaluation, unsigned location)
{
    return location < PLACE_COUNT ? NULL : &evaluation->slots.list.items[location - PLACE_COUNT];
}

static symbol_id header_symbol(struct evaluation *evaluation, uint32_t loop, unsigned location)
{
    uint64_t key = (uint64_t)loop << 16 | location;
    symbol_id symbol = map_get(&evaluation->header_symbols, key);
    if (!symbol) {
        symbol = new_symbol(evaluation, (struct value_symbol){SYMBOL_HEADER, .location = location, .loop = loop});
        map_put(&evaluation->header_symbols, key, symbol);
    }
    return symbol;
}

static struct form stated_value(struct evaluation *evaluation, const value_id *state, uint32_t loop, unsigned location)
{
    return state[location] == UNCHANGED ? form_symbol(header_symbol(evaluation, loop, location))
                                        : evaluation_form(evaluation, state[location]);
}

// Nothing can swap a pointer that is narrower than 8 bytes, so an index may be exposed.
static struct form read_location(struct evaluation *evaluation, value_id *state, uint32_t loop, unsigned location)
{
    const struct slot *slot = slot_of(evaluation, location);
    const struct loop_effects *effects = &evaluation->slots.effects[loop];
    if (slot && (slot->is_torn || (loop && slot->base == ARCH_STACK_POINTER && effects->moves_stack)))
        return new_unknown(evaluation, SYMBOL_OPAQUE);
    if (slot && loop && slot->is_exposed && slot->size == sizeof(uint64_t) &&
        (effects->calls || effects->may_store_pointer))
        return new_unknown(evaluation, SYMBOL_OPAQUE);
    if (state[location] == UNKNOWN) {
        struct form named = new_unknown(evaluation, SYMBOL_OPAQUE);
        state[location] = keep(evaluation, &named);
    }
    return stated_value(evaluation, state, loop, location);
}

// ---- What a loop does to its symbols

static bool is_own(const struct evaluation *evaluation, symbol_id symbol, uint32_t loop)
{
    const struct value_symbol *facts = evaluation_symbol(evaluation, symbol);
    return facts->kind == SYMBOL_HEADER && facts->loop == loop;
}

// The value at the end of a round, less that at its start.
static struct form raw_change(struct evaluation *evaluation, symbol_id symbol)
{
    struct value_symbol facts = *evaluation_symbol(evaluation, symbol);
    const struct slot *slot = slot_of(evaluation, facts.location);
    const value_id *latch = evaluation->loops[facts.loop].latch;
    if (facts.kind != SYMBOL_HEADER || !latch || (slot && slot->is_torn))
        return unknown;
    struct form change = stated_value(evaluation, latch, facts.loop, facts.location);
    struct term own = {1, {symbol & ~NARROW}};
    own.symbols[0] |= !form_has_term(&change, &own);
    if (!form_has_term(&change, &own))
        return unknown;
    own.factor = -1;
    form_add_term(&change, own);
    return change;
}

static bool stays(struct evaluation *evaluation, symbol_id symbol)
{
    struct form change = raw_change(evaluation, symbol);
    return form_is_constant(&change) && !change.constant;
}

static bool is_steady_drift(struct evaluation *evaluation, symbol_id symbol)
{
    const struct value_symbol *facts = evaluation_symbol(evaluation, symbol);
    struct form address = evaluation_form(evaluation, facts->source);
    return facts->kind == SYMBOL_DRIFT && (!address.count || stays(evaluation, form_lone_symbol(&address)));
}

// A counter may be a copy of another that is one round ahead. A pointer that lags so may start in another object.
static struct form change_of_lagging_counter(struct evaluation *evaluation, symbol_id symbol)
{
    struct value_symbol facts = *evaluation_symbol(evaluation, symbol);
    const value_id *latch = evaluation->loops[facts.loop].latch;
    struct form next = latch && facts.kind == SYMBOL_HEADER && facts.location < ARCH_GPR_COUNT
                           ? evaluation_form(evaluation, latch[facts.location])
                           : unknown;
    symbol_id leader = form_lone_symbol(&next);
    struct form change = is_own(evaluation, leader, facts.loop) ? raw_change(evaluation, leader) : unknown;
    if (!form_is_constant(&change) || llabs(change.constant) != 1)
        return unknown;
    struct form own = form_symbol(symbol | (leader & NARROW));
    struct form start = evaluation_first_round(evaluation, &own, facts.loop);
    struct form second = evaluation_first_round(evaluation, &next, facts.loop);
    return forms_have_same_terms(&start, &second) && second.constant - start.constant == change.constant &&
                   !evaluation_is_own_address(evaluation, &start)
               ? change
               : unknown;
}

struct form evaluation_change(struct evaluation *evaluation, symbol_id symbol)
{
    if (!evaluation_symbol(evaluation, symbol)->change) {
        uint32_t loop = evaluation_symbol(evaluation, symbol)->loop;
        struct form change = raw_change(evaluation, symbol);
        change = change.is_known ? change : change_of_lagging_counter(evaluation, symbol);
        bool is_steady = true;
        FOR_EACH_SYMBOL (part, &change)
            is_steady &= is_own(evaluation, part, loop) ? stays(evaluation, part) : is_steady_drift(evaluation, part);
        value_id kept = keep(evaluation, is_steady ? &change : &unknown);
        evaluation_symbol(evaluation, symbol)->change = kept;
    }
    return evaluation_form(evaluation, evaluation_symbol(evaluation, symbol)->change);
}

bool evaluation_is_affine(struct evaluation *evaluation, const struct form *form, uint32_t loop)
{
    FOR_EACH_SYMBOL (symbol, form)
        if (!is_own(evaluation, symbol, loop) || !evaluation_change(evaluation, symbol).is_known)
            return false;
    return form->is_known;
}

bool evaluation_is_invariant(struct evaluation *evaluation, const struct form *form, uint32_t loop)
{
    FOR_EACH_SYMBOL (symbol, form)
        if (!is_own(evaluation, symbol, loop) || !stays(evaluation, symbol))
            return false;
    return form->is_known;
}

static struct form in_next_round(void *evaluation, symbol_id symbol)
{
    struct form next = form_symbol(symbol), change = evaluation_change(evaluation, symbol);
    form_add(&next, &change, 1);
    return next;
}

// Term by term, since the whole of the next round's form may not fit.
struct form evaluation_stride(struct evaluation *evaluation, const struct form *form)
{
    struct form stride = form_constant(0);
    for (unsigned i = 0; i < form->count; i++) {
        struct form term = {.is_known = true, .count = 1, .terms = {form->terms[i]}};
        struct form next = form_substitute(&term, in_next_round, evaluation);
        form_add(&next, &term, -1);
        form_add(&stride, &next, 1);
    }
    return stride;
}

struct crossing {
    struct evaluation *evaluation;
    uint32_t loop;
    symbol_id ended; // the counter whose value in the last round is `end`, in invariant symbols; or 0
    struct form end;
};

static struct form initial_value(void *context, symbol_id symbol)
{
    const struct crossing *crossing = context;
    struct evaluation *evaluation = crossing->evaluation;
    if (!is_own(evaluation, symbol, crossing->loop))
        return form_symbol(symbol);
    if (!evaluation_symbol(evaluation, symbol)->initial) {
        struct form initial = read_location(evaluation, evaluation->loops[crossing->loop].entry,
                                            evaluation->graph->loops.items[crossing->loop].parent,
                                            evaluation_symbol(evaluation, symbol)->location);
        value_id kept = keep(evaluation, &initial);
        evaluation_symbol(evaluation, symbol)->initial = kept;
    }
    return evaluation_form(evaluation, evaluation_symbol(evaluation, symbol)->initial);
}

struct form evaluation_first_round(struct evaluation *evaluation, const struct form *form, uint32_t loop)
{
    return form_substitute(form, initial_value, &(struct crossing){evaluation, .loop = loop});
}

// An optimiser shares one counter between objects, so only in other code is an inner loop's advance a mere drift.
static struct form value_in_last_round(void *context, symbol_id symbol)
{
    const struct crossing *crossing = context;
    struct evaluation *evaluation = crossing->evaluation;
    if (!is_own(evaluation, symbol, crossing->loop) || stays(evaluation, symbol))
        return initial_value(context, symbol);
    if (symbol == crossing->ended)
        return form_substitute(&crossing->end, initial_value, context);
    if (!evaluation_symbol(evaluation, symbol)->after_loop) {
        bool is_affine = evaluation_change(evaluation, symbol).is_known;
        struct form value = is_affine ? initial_value(context, symbol) : form_constant(0);
        struct form advance = new_unknown(
            evaluation, is_affine && evaluation->slots.facts->is_unoptimised ? SYMBOL_DRIFT : SYMBOL_OPAQUE);
        form_add(&value, &advance, 1);
        value_id kept = keep(evaluation, &value);
        evaluation_symbol(evaluation, symbol)->after_loop = kept;
    }
    return evaluation_form(evaluation, evaluation_symbol(evaluation, symbol)->after_loop);
}

// Compilers go on from a pointer that has reached its end, since they know it to be equal to that.
static void find_ended_counter(struct crossing *crossing, const struct form *zero)
{
    for (unsigned i = 0; i < zero->count; i++) {
        struct term term = zero->terms[i];
        if (llabs(term.factor) != 1 || term.symbols[1] || term.symbols[0] & NARROW)
            continue;
        struct form counter = form_symbol(term.symbols[0]), end = counter;
        form_add(&end, zero, -term.factor);
        if (evaluation_is_affine(crossing->evaluation, &counter, crossing->loop) &&
            !stays(crossing->evaluation, term.symbols[0]) &&
            evaluation_is_invariant(crossing->evaluation, &end, crossing->loop)) {
            crossing->ended = term.symbols[0];
            crossing->end = end;
        }
    }
}

// Puts the exit's state in the symbols of the loop around.
static void leave_loop(struct evaluation *evaluation, const struct exit *exit, uint32_t loop)
{
    const struct loop_states *states = &evaluation->loops[loop];
    value_id *state = exit->state;
    struct crossing crossing = {evaluation, .loop = loop};
    struct form zero = evaluation_form(evaluation, exit->zero);
    if (!evaluation->slots.facts->is_unoptimised)
        find_ended_counter(&crossing, &zero);
    for (unsigned location = 0; location < evaluation->location_count; location++) {
        if (state[location] == UNCHANGED && states->latch && states->latch[location] == UNCHANGED) {
            state[location] = states->entry[location];
        } else if (location >= PLACE_COUNT + evaluation->slots.list.count) {
            state[location] = UNKNOWN;
        } else {
            struct form inside = stated_value(evaluation, state, loop, location);
            struct form outside = form_substitute(&inside, value_in_last_round, &crossing);
            state[location] = keep(evaluation, &outside);
        }
    }
}

// ---- Where paths meet

static bool is_mere_drift(const struct evaluation *evaluation, const struct form *form)
{
    FOR_EACH_SYMBOL (symbol, form)
        if (evaluation_symbol(evaluation, symbol)->kind != SYMBOL_DRIFT ||
            evaluation_symbol(evaluation, symbol)->source)
            return false;
    return form->is_known && (uint64_t)form->constant + LARGEST_DRIFT <= 2 * LARGEST_DRIFT;
}

// What the two have in common, and a new symbol for the rest.
static struct form meet(struct evaluation *evaluation, const struct form *a, const struct form *b)
{
    struct form difference = *a;
    form_add(&difference, b, -1);
    if (!difference.is_known || (!difference.count && !difference.constant))
        return difference.is_known ? *a : unknown;
    bool are_near = (uint64_t)difference.constant + LARGEST_DRIFT <= 2 * LARGEST_DRIFT;
    struct form common = form_constant(!are_near ? 0 : difference.constant < 0 ? a->constant : b->constant);
    for (unsigned i = 0; i < a->count; i++)
        if (form_has_term(b, &a->terms[i]))
            form_add_term(&common, a->terms[i]);
    struct form rest =
        new_unknown(evaluation, common.count && is_mere_drift(evaluation, &difference) ? SYMBOL_DRIFT : SYMBOL_OPAQUE);
    form_add(&common, &rest, 1);
    return common;
}

bool evaluation_is_own_address(const struct evaluation *evaluation, const struct form *form)
{
    const struct module *module = evaluation->slots.module;
    FOR_EACH_SYMBOL (symbol, form) {
        const struct value_symbol *facts = evaluation_symbol(evaluation, symbol);
        if (facts->kind == SYMBOL_HEADER && slots_is_base(&evaluation->slots, facts->location))
            return true;
    }
    return (uint64_t)form->constant - module->start < module->end - module->start;
}

static bool is_narrow(const struct form *form)
{
    FOR_EACH_SYMBOL (symbol, form)
        if (symbol & NARROW)
            return true;
    return false;
}

static value_id *copy_state(const struct evaluation *evaluation, const value_id *state)
{
    size_t size = evaluation->location_count * sizeof *state;
    return state ? memcpy(xmalloc(size), state, size) : xcalloc(1, size);
}

static void merge(struct evaluation *evaluation, value_id **merged, const value_id *state, uint32_t loop)
{
    if (!*merged) {
        *merged = copy_state(evaluation, state);
        return;
    }
    for (unsigned location = 0; location < evaluation->location_count; location++) {
        value_id *value = &(*merged)[location];
        if (*value == state[location])
            continue;
        if (*value == UNKNOWN || state[location] == UNKNOWN) {
            *value = UNKNOWN;
            continue;
        }
        struct form a = stated_value(evaluation, *merged, loop, location);
        struct form b = stated_value(evaluation, state, loop, location);
        // A counter of 32 bits that one path has left alone has not been seen to be narrow there.
        if (*value == UNCHANGED && is_narrow(&b))
            a = form_narrow(&a);
        if (state[location] == UNCHANGED && is_narrow(&a))
            b = form_narrow(&b);
        struct form met = meet(evaluation, &a, &b);
        // `i < 8 ? &a[i] : &b[i - 8]` has one form if the two arrays are neighbours.
        if (met.count && forms_have_same_terms(&met, &a) && !slots_is_base(&evaluation->slots, location) &&
            evaluation_is_own_address(evaluation, &met))
            met = unknown;
        *value = keep(evaluation, &met);
    }
}

static value_id zero_on_edge(const struct evaluation *evaluation, uint32_t loop, uint32_t from, uint32_t target)
{
    const struct basic_block *block = &evaluation->graph->blocks.items[from];
    struct branch_test test = evaluation->tests[from];
    return block->loop == loop && block->taken != block->next &&
                   test.relation == (target == block->taken ? IS_EQUAL : IS_NOT_EQUAL)
               ? test.difference
               : UNCHANGED;
}

// An edge that goes back to a tangled block is dropped, and that block assumes nothing.
static void follow_edge(struct evaluation *evaluation, const value_id *state, uint32_t loop, uint32_t from,
                        uint32_t target)
{
    const struct flow_graph *graph = evaluation->graph;
    if (!target)
        return;
    if (target == graph->loops.items[loop].header)
        merge(evaluation, &evaluation->loops[loop].latch, state, loop);
    else if (!flow_loop_holds(graph, loop, target))
        *VECTOR_PUSH(&evaluation->loops[loop].exits) =
            (struct exit){target, copy_state(evaluation, state), zero_on_edge(evaluation, loop, from, target)};
    else if (target > from)
        merge(evaluation, &evaluation->arrivals[target], state, loop);
}

// ---- Steps

struct position {
    struct evaluation *evaluation;
    value_id *state;
    uint32_t block, loop;
};

static struct form read_place(const struct position *at, unsigned place)
{
    return place == NO_PLACE        ? form_constant(0)
           : place == UNKNOWN_PLACE ? unknown
                                    : read_location(at->evaluation, at->state, at->loop, place);
}

static struct form sum_of(const struct position *at, const struct step *step)
{
    struct form sum = read_place(at, step->a), constant = form_constant(step->constant);
    if (step->b != NO_PLACE) {
        struct form b = read_place(at, step->b);
        form_add(&sum, &b, step->factor);
    }
    form_add(&sum, &constant, 1);
    return sum;
}

static void forget_slots(const struct position *at, unsigned base)
{
    const struct slots *slots = &at->evaluation->slots;
    for (size_t i = 0; i < slots->list.count; i++)
        if (slots->list.items[i].base == base)
            at->state[PLACE_COUNT + i] = UNKNOWN;
}

// A register's unknown value is named at once, so that it is the same on all the paths that follow.
static void write_place(const struct position *at, const struct step *step, struct form value)
{
    if (step->to >= PLACE_COUNT)
        return;
    if (!value.is_known && step->to < ARCH_GPR_COUNT)
        value = new_unknown(at->evaluation, SYMBOL_OPAQUE);
    if (step->is_narrow || (step->kind == STEP_LOAD && step->size < sizeof(uint64_t)))
        value = form_narrow(&value);
    at->state[step->to] = keep(at->evaluation, &value);
    if (slots_is_base(&at->evaluation->slots, step->to))
        forget_slots(at, step->to);
}

static bool is_static(const struct evaluation *evaluation, const struct form *address, unsigned size)
{
    const struct module *module = evaluation->slots.module;
    return form_is_constant(address) && (uint64_t)address->constant >= module->start &&
           (uint64_t)address->constant <= module->end - size;
}

// A word that is loaded through a pointer may serve as a stride, such as the increment that BLAS takes by reference.
static struct form load_from_elsewhere(struct evaluation *evaluation, const struct form *address)
{
    if (!form_lone_symbol(address))
        return unknown;
    value_id source = keep(evaluation, address);
    return form_symbol(new_symbol(evaluation, (struct value_symbol){.kind = SYMBOL_DRIFT, .source = source}));
}

static void access_memory(const struct position *at, const struct step *step)
{
    struct evaluation *evaluation = at->evaluation;
    bool is_local = slots_is_local(&evaluation->slots, step), is_load = step->kind == STEP_LOAD;
    struct form address = is_local ? unknown : sum_of(at, step);
    uint64_t entry = 0;
    if (!is_local && !is_static(evaluation, &address, step->size)) {
        *VECTOR_PUSH(&evaluation->touches) = (struct touch){step, at->block, keep(evaluation, &address)};
        if (is_load && step->to != NO_PLACE)
            write_place(at, step, load_from_elsewhere(evaluation, &address));
        return;
    }
    if (is_load && step->to == NO_PLACE)
        return;
    if (is_load && !is_local && steps_read_table_entry(evaluation->slots.module, address.constant, &entry)) {
        write_place(at, step, form_constant((int64_t)entry));
        return;
    }
    int slot = slots_find(&evaluation->slots, is_local ? step->a : NO_PLACE,
                          is_local ? step->constant : address.constant, step->size);
    if (is_load) {
        write_place(at, step, slot < 0 ? unknown : read_location(evaluation, at->state, at->loop, PLACE_COUNT + slot));
    } else if (slot >= 0) {
        struct form value = step->to == NO_PLACE ? unknown : read_place(at, step->to);
        at->state[PLACE_COUNT + slot] = keep(evaluation, &value);
    }
}

// The test of a number that stands for another test is that other one.
static struct branch_test test_of(const struct position *at, unsigned place, enum relation relation)
{
    struct form tested = read_place(at, place);
    symbol_id symbol = tested.constant ? 0 : form_lone_symbol(&tested);
    struct value_symbol facts = *evaluation_symbol(at->evaluation, symbol);
    if (facts.kind == SYMBOL_TRUTH && relation <= IS_NOT_EQUAL)
        return (struct branch_test){facts.source, facts.relation ^ (relation == IS_EQUAL)};
    return (struct branch_test){keep(at->evaluation, &tested), relation};
}

static struct form make_truth(const struct position *at, const struct step *step)
{
    bool is_copy = step->kind == STEP_COPY_TRUTH;
    struct form source = read_place(at, step->a);
    if (is_copy && evaluation_symbol(at->evaluation, form_lone_symbol(&source))->kind != SYMBOL_TRUTH)
        return unknown;
    struct branch_test test = test_of(at, step->a,
                                      !is_copy         ? step->relation
                                      : step->constant ? IS_EQUAL
                                                       : IS_NOT_EQUAL);
    return form_symbol(new_symbol(
        at->evaluation, (struct value_symbol){SYMBOL_TRUTH, .relation = test.relation, .source = test.difference}));
}

// A bound that a callee reads in must not be taken for the constant that it was given before.
static void forget_exposed_constants(const struct position *at)
{
    const struct evaluation *evaluation = at->evaluation;
    for (size_t i = 0; i < evaluation->slots.list.count; i++) {
        value_id *value = &at->state[PLACE_COUNT + i];
        if (evaluation->slots.list.items[i].is_exposed && *value && !(*value & 1) &&
            !evaluation->forms.items[*value / 2].count)
            *value = UNKNOWN;
    }
}

static void run_step(const struct position *at, const struct step *step)
{
    switch ((enum step_kind)step->kind) {
    case STEP_SUM:
        write_place(at, step, sum_of(at, step));
        break;
    case STEP_PRODUCT: {
        struct form a = read_place(at, step->a), b = read_place(at, step->b);
        write_place(at, step, form_multiply(&a, &b));
        break;
    }
    case STEP_LOAD:
    case STEP_STORE:
        access_memory(at, step);
        break;
    case STEP_TRUTH:
    case STEP_COPY_TRUTH:
        write_place(at, step, make_truth(at, step));
        break;
    case STEP_BRANCH:
        at->evaluation->tests[at->block] = test_of(at, step->a, step->relation);
        break;
    case STEP_CALL:
        forget_exposed_constants(at);
        break;
    }
}

// ---- Blocks and loops

static value_id *take_arrival(struct evaluation *evaluation, uint32_t index, uint64_t function)
{
    const struct basic_block *block = &evaluation->graph->blocks.items[index];
    value_id *state = evaluation->arrivals[index];
    bool is_entry = block->start == function && !state;
    bool assumes_nothing = block->is_tangled || (!is_entry && (block->is_root || !state));
    evaluation->arrivals[index] = NULL;
    state = state ? state : copy_state(evaluation, NULL);
    for (size_t location = 0; assumes_nothing && location < evaluation->location_count; location++)
        state[location] = UNKNOWN;
    return state;
}

// Takes the state.
static void run_block(struct evaluation *evaluation, uint32_t index, value_id *state)
{
    const struct basic_block *block = &evaluation->graph->blocks.items[index];
    struct position at = {evaluation, state, index, block->loop};
    for (uint32_t step = block->first_step; step < block->end_step; step++)
        run_step(&at, &evaluation->graph->code.steps.items[step]);
    for (unsigned place = FIRST_TEMPORARY; place < PLACE_COUNT; place++)
        state[place] = UNKNOWN;
    follow_edge(evaluation, state, block->loop, index, block->taken);
    follow_edge(evaluation, state, block->loop, index, block->next);
    free(state);
}

static void run_loop(struct evaluation *evaluation, uint32_t loop, uint64_t function)
{
    const struct flow_graph *graph = evaluation->graph;
    uint32_t header = graph->loops.items[loop].header;
    if (loop)
        run_block(evaluation, header, copy_state(evaluation, NULL));
    for (uint32_t index = header + 1; index <= graph->loops.items[loop].last_block; index++) {
        uint32_t inner = graph->blocks.items[index].loop;
        if (inner == loop)
            run_block(evaluation, index, take_arrival(evaluation, index, function));
        if (inner == loop || graph->loops.items[inner].header != index || graph->loops.items[inner].parent != loop)
            continue;
        struct loop_states *states = &evaluation->loops[inner];
        states->entry = take_arrival(evaluation, index, function);
        run_loop(evaluation, inner, function);
        for (struct exit *exit = states->exits.items; exit < states->exits.items + states->exits.count; exit++) {
            leave_loop(evaluation, exit, inner);
            follow_edge(evaluation, exit->state, loop, index, exit->target);
            free(exit->state);
        }
    }
}

void evaluation_run(struct evaluation *evaluation, const struct flow_graph *graph, const struct module *module,
                    const struct function_facts *facts)
{
    size_t accesses = 0;
    uint64_t function = UINT64_MAX;
    for (size_t i = 0; i < graph->code.steps.count; i++)
        accesses += step_is_access(&graph->code.steps.items[i]);
    for (size_t i = 1; i < graph->blocks.count; i++)
        function = min_u64(function, graph->blocks.items[i].start);
    *evaluation = (struct evaluation){.graph = graph,
                                      .tests = xcalloc(graph->blocks.count, sizeof *evaluation->tests),
                                      .location_count = PLACE_COUNT + min_u64(accesses, MOST_SLOTS),
                                      .arrivals = xcalloc(graph->blocks.count, sizeof *evaluation->arrivals),
                                      .loops = xcalloc(graph->loops.count, sizeof *evaluation->loops)};
    slots_start(&evaluation->slots, graph, module, facts);
    new_unknown(evaluation, SYMBOL_OPAQUE); // no symbol and no form has the number 0
    *VECTOR_PUSH(&evaluation->forms) = unknown;
    run_loop(evaluation, 0, function);
}

void evaluation_free(struct evaluation *evaluation)
{
    for (size_t i = 0; i < evaluation->graph->loops.count; i++) {
        free(evaluation->loops[i].entry);
        free(evaluation->loops[i].latch);
        free(evaluation->loops[i].exits.items);
    }
    slots_free(&evaluation->slots);
    free(evaluation->touches.items);
    free(evaluation->tests);
    free(evaluation->symbols.items);
    free(evaluation->forms.items);
    map_clear(&evaluation->header_symbols);
    free(evaluation->arrivals);
    free(evaluation->loops);
}
