// Emits the tests of sweeps, watches, scans and tails. See walk.h.
#include "runtime/core/adaptation.h"
#include "runtime/core/port.h"
#include "runtime/tools/bounds/range_test.h"

// A conditional branch of ppc64le can skip the code of so many.
enum { SWEEPS_IN_REACH = 16 };

static struct watch *watch_of(struct thread *thread, const struct walk *walk)
{
    return code_cell_find(thread, (uint64_t)walk);
}

// Returns false if the thread has no room for the cells.
static bool give_cache(struct emitter *emitter, const void *owner, struct walk_test *test)
{
    test->watching = watching_of(emitter->thread);
    test->cache = code_cell(emitter->thread, (uint64_t)owner, sizeof *test->cache);
    if (test->cache)
        range_cache_prepare(test->cache);
    return test->watching && test->cache;
}

// ---- Sums

static bool is_plain(const struct emitter *emitter, const struct product *product)
{
    return product->factor == 1 && product->degree == 1 && probe_can_add(emitter, product->operands[0]);
}

static void emit_product(struct emitter *emitter, const struct product *product)
{
    uint64_t *factor = &workspace_of(emitter->thread)->factor;
    probe_load(emitter, product->operands[0]);
    for (unsigned i = 1; i < product->degree; i++) {
        probe_store(emitter, factor);
        probe_load(emitter, product->operands[i]);
        probe_multiply(emitter, operand_cell(factor));
    }
    probe_multiply(emitter, operand_constant(product->factor));
}

// The sum's terms, and `constant` in place of its own. Terms that need the accumulator come first.
static void emit_sum(struct emitter *emitter, const struct sum *sum, int64_t constant)
{
    uint64_t *partial = &workspace_of(emitter->thread)->partial_sum;
    bool has_begun = !sum->count || constant != (int32_t)constant;
    if (has_begun)
        probe_load(emitter, operand_constant(constant));
    constant = has_begun ? 0 : constant;
    for (unsigned takes_plain = 0; takes_plain <= 1; takes_plain++) {
        for (const struct product *product = sum->terms; product < sum->terms + sum->count; product++) {
            if (is_plain(emitter, product) != takes_plain)
                continue;
            if (has_begun && takes_plain) {
                probe_add(emitter, product->operands[0]);
                continue;
            }
            if (has_begun)
                probe_store(emitter, partial);
            emit_product(emitter, product);
            if (has_begun)
                probe_add(emitter, operand_cell(partial));
            has_begun = true;
        }
    }
    probe_add(emitter, operand_constant(constant));
}

// As emit_sum(), into the cell unless an operand holds the value already.
static struct operand emit_operand(struct emitter *emitter, const struct sum *sum, int64_t constant, uint64_t *cell)
{
    if (!constant && !sum->count)
        return operand_constant(0);
    if (!constant && sum->count == 1 && is_plain(emitter, sum->terms))
        return sum->terms[0].operands[0];
    emit_sum(emitter, sum, constant);
    probe_store(emitter, cell);
    return operand_cell(cell);
}

// ---- A loop's entry

static bool is_still_unwatched(struct thread *thread, const struct sweep *sweep)
{
    for (size_t i = 0; i < sweep->walks.count; i++)
        if (!watch_of(thread, sweep->walks.items[i]))
            return true;
    return false;
}

static void emit_sweep(struct emitter *emitter, const struct function_plan *plan, const struct sweep *sweep,
                       struct operand distance)
{
    struct walk_test test = {.plan = plan, .sweep = sweep};
    if (!give_cache(emitter, sweep, &test))
        return;
    struct operand first = emit_operand(emitter, &sweep->first, 0, &workspace_of(emitter->thread)->first);
    test.fixed_distance = distance.kind == OPERAND_CONSTANT ? distance.number : 0;
    // A sweep with no count must reach the service for a variable, which it cannot vouch for.
    struct range_fit fit = sweep_fit(sweep, test.fixed_distance);
    range_test_emit(emitter, service_sweep, &test, first, distance, sweep->is_counted ? &fit : NULL);
}

// Multiplying by the reciprocal is exact for all but the longest loops, for which it gives a little too much.
static void emit_division(struct emitter *emitter, uint32_t divisor)
{
    enum { FRACTION_BITS = 31 };
    if (divisor & (divisor - 1)) {
        probe_multiply(emitter, operand_constant((1LL << FRACTION_BITS) / divisor + 1));
        probe_shift_right(emitter, FRACTION_BITS);
    } else if (divisor > 1) {
        probe_shift_right(emitter, __builtin_ctz(divisor));
    }
}

static bool go_equally_far(const struct sweep *a, const struct sweep *b)
{
    return a->is_before_exit == b->is_before_exit && !a->stride.count && !b->stride.count &&
           a->stride.constant == b->stride.constant;
}

// From the first round's address to the last's. `has_rounds` says that the accumulator still holds their number.
static struct operand emit_distance(struct emitter *emitter, const struct countdown *countdown,
                                    const struct sweep *sweep, bool has_rounds)
{
    struct workspace *state = workspace_of(emitter->thread);
    int64_t rounds = countdown->remaining.constant / countdown->step + sweep->is_before_exit, distance = 0;
    if ((!countdown->remaining.count || !sweep->stride.constant) && !sweep->stride.count &&
        !__builtin_mul_overflow(rounds, sweep->stride.constant, &distance) && distance == (int32_t)distance)
        return operand_constant(distance);
    struct operand stride = operand_constant(sweep->stride.constant);
    if (sweep->stride.count) {
        emit_sum(emitter, &sweep->stride, sweep->stride.constant);
        probe_store(emitter, &state->distance);
        stride = operand_cell(&state->distance);
    }
    if (!countdown->remaining.count) {
        probe_load(emitter, operand_constant(rounds));
    } else {
        if (!has_rounds || sweep->stride.count)
            probe_load(emitter, operand_cell(&state->rounds));
        probe_add(emitter, operand_constant(sweep->is_before_exit));
    }
    probe_multiply(emitter, stride);
    probe_store(emitter, &state->distance);
    return operand_cell(&state->distance);
}

// Returns the jump that is taken if the loop has no round, or NULL if their number is a constant.
static uint8_t *emit_rounds(struct emitter *emitter, const struct countdown *countdown)
{
    if (!countdown->remaining.count)
        return NULL;
    emit_sum(emitter, &countdown->remaining, countdown->remaining.constant);
    uint8_t *no_rounds = probe_jump(emitter, JUMP_IF_NEGATIVE);
    emit_division(emitter, countdown->step);
    probe_store(emitter, &workspace_of(emitter->thread)->rounds);
    return no_rounds;
}

// Those that have an ascent, or else those that need the number of rounds.
static void emit_counted_sweeps(struct emitter *emitter, const struct function_plan *plan,
                                const struct countdown *countdown, const struct sweep *first, size_t count,
                                bool ascending)
{
    const struct sweep *previous = NULL;
    struct operand distance = operand_constant(0);
    uint8_t *no_rounds = NULL;
    if (!countdown->remaining.count && countdown->remaining.constant < 0)
        return;
    for (const struct sweep *sweep = first; sweep < first + count; sweep++) {
        if (!sweep->is_counted || (sweep->ascent.count != 0) != ascending ||
            !is_still_unwatched(emitter->thread, sweep))
            continue;
        if (!previous && !ascending)
            no_rounds = emit_rounds(emitter, countdown);
        if (!previous || !go_equally_far(previous, sweep))
            distance = ascending ? emit_operand(emitter, &sweep->ascent, sweep->ascent.constant,
                                                &workspace_of(emitter->thread)->distance)
                                 : emit_distance(emitter, countdown, sweep, !previous);
        emit_sweep(emitter, plan, sweep, distance);
        previous = sweep;
    }
    if (no_rounds)
        probe_land(emitter, no_rounds);
}

static uint64_t *first_of_lead(struct emitter *emitter, const struct lead *lead)
{
    return code_cell(emitter->thread, (uint64_t)lead, sizeof(uint64_t));
}

static void emit_lead_forgotten(struct emitter *emitter, const struct lead *lead)
{
    uint64_t *first = first_of_lead(emitter, lead);
    if (first)
        probe_set(emitter, first, 0);
}

static void emit_scan_starts(struct emitter *emitter, const struct loop_plan *loop, bool is_after)
{
    for (size_t i = 0; i < loop->walks.count; i++) {
        const struct scan *scan = loop->walks.items[i]->scan;
        struct watch *watch = scan ? watch_of(emitter->thread, loop->walks.items[i]) : NULL;
        if (!watch)
            continue;
        probe_begin(emitter, is_after);
        emit_sum(emitter, &scan->first, scan->first.constant);
        probe_store(emitter, &watch->first);
        probe_set(emitter, &watch->last, scan_last_at_entry(scan));
        probe_end(emitter);
    }
}

// Returns whether there is any sweep left to test.
static bool emit_forecast(struct emitter *emitter, const struct function_plan *plan, const struct site *entry,
                          bool is_after)
{
    const struct loop_plan *loop = entry->loop;
    bool has_sweeps = false;
    emit_scan_starts(emitter, loop, is_after);
    for (size_t i = 0; i < loop->sweeps.count; i++)
        has_sweeps |= is_still_unwatched(emitter->thread, &loop->sweeps.items[i]);
    if (!has_sweeps && !loop->leads.count)
        return false;
    probe_begin(emitter, is_after);
    for (size_t i = 0; i < loop->leads.count; i++) {
        const struct lead *lead = loop->leads.items[i];
        if (first_of_lead(emitter, lead)) {
            emit_sum(emitter, &lead->first, lead->first.constant);
            probe_store(emitter, first_of_lead(emitter, lead));
        }
    }
    for (const struct sweep *sweep = loop->sweeps.items; sweep < loop->sweeps.items + loop->sweeps.count; sweep++)
        if (!sweep->is_counted && is_still_unwatched(emitter->thread, sweep))
            emit_sweep(emitter, plan, sweep, operand_constant(0));
    emit_counted_sweeps(emitter, plan, &loop->countdown, loop->sweeps.items, loop->sweeps.count, true);
    for (size_t i = 0; loop->countdown.step && i < loop->sweeps.count; i += SWEEPS_IN_REACH)
        emit_counted_sweeps(emitter, plan, &loop->countdown, &loop->sweeps.items[i],
                            min_u64(loop->sweeps.count - i, SWEEPS_IN_REACH), false);
    probe_end(emitter);
    return has_sweeps;
}

static void emit_new_run(struct emitter *emitter, const struct loop_plan *loop)
{
    bool has_begun = false;
    for (size_t i = 0; i < loop->walks.count; i++) {
        struct watch *watch = watch_of(emitter->thread, loop->walks.items[i]);
        if (!watch)
            continue;
        if (!has_begun) {
            probe_begin(emitter, false);
            probe_load(emitter, operand_register(ARCH_STACK_POINTER));
        }
        has_begun = true;
        probe_store(emitter, &watch->stack_pointer);
        probe_set(emitter, &watch->count, WATCH_UNBOUND);
    }
    if (has_begun)
        probe_end(emitter);
}

// The poll lets a new watch see the loop's first round.
static void emit_entry(struct emitter *emitter, const struct function_plan *plan, const struct site *entry)
{
    emit_new_run(emitter, entry->loop);
    for (size_t i = 0; !entry->can_foresee && i < entry->loop->leads.count; i++)
        emit_lead_forgotten(emitter, entry->loop->leads.items[i]);
    if (entry->can_foresee && emitter->instruction->flow != FLOW_NEXT && emit_forecast(emitter, plan, entry, false) &&
        emitter->index && !entry->next)
        arch_emit_poll(emitter);
}

// ---- Accesses

static bool is_probed_in_each_round(const struct walk *walk)
{
    return !walk->scan || !walk->scan->last.count;
}

static void emit_watch(struct emitter *emitter, const struct function_plan *plan, const struct walk *walk)
{
    struct walk_test test = {watching_of(emitter->thread), plan, .walk = walk,
                             .watch = watch_of(emitter->thread, walk)};
    if (!test.watch || !is_probed_in_each_round(walk))
        return;
    probe_begin(emitter, false);
    if (walk->scan) {
        probe_load_address(emitter, 0);
        probe_store(emitter, &test.watch->last);
    } else {
        range_test_emit_watch(emitter, &test);
    }
    probe_end(emitter);
}

static void emit_after_scan(struct emitter *emitter, const struct function_plan *plan, const struct walk *walk)
{
    struct watch *watch = watch_of(emitter->thread, walk);
    if (!watch)
        return;
    struct walk_test test = {watching_of(emitter->thread), plan, .walk = walk, .cache = &watch->cache, .watch = watch};
    const uint64_t *distance = &workspace_of(emitter->thread)->distance;
    struct range_fit fit = walk_fit(walk);
    probe_begin(emitter, false);
    probe_load(emitter, operand_cell(&watch->last));
    uint8_t *has_not_run = probe_jump(emitter, JUMP_IF_ZERO);
    if (!is_probed_in_each_round(walk))
        emit_sum(emitter, &walk->scan->last, walk->scan->last.constant);
    probe_subtract(emitter, operand_cell(&watch->first));
    probe_store(emitter, distance);
    probe_set(emitter, &watch->last, 0);
    range_test_emit(emitter, service_scan, &test, operand_cell(&watch->first), operand_cell(distance), &fit);
    probe_land(emitter, has_not_run);
    probe_end(emitter);
}

static void emit_tail(struct emitter *emitter, const struct function_plan *plan, const struct tail *tail)
{
    struct walk_test test = {.plan = plan, .tail = tail};
    const uint64_t *first = first_of_lead(emitter, tail->lead), *distance = &workspace_of(emitter->thread)->distance;
    if (!first || !give_cache(emitter, tail, &test))
        return;
    probe_begin(emitter, false);
    probe_load(emitter, operand_cell(first));
    uint8_t *has_no_lead = probe_jump(emitter, JUMP_IF_ZERO);
    probe_load_address(emitter, 0);
    probe_subtract(emitter, operand_cell(first));
    probe_store(emitter, distance);
    struct range_fit fit = walk_fit(&tail->access);
    range_test_emit(emitter, service_tail, &test, operand_cell(first), operand_cell(distance), &fit);
    probe_land(emitter, has_no_lead);
    probe_end(emitter);
}

void walks_emit_at_start(struct emitter *emitter, const struct function_plan *plan)
{
    for (const struct site *site = map_get_pointer(&plan->sites, emitter->pc); site; site = site->next) {
        if (site->kind == SITE_AFTER_SCAN)
            emit_after_scan(emitter, plan, site->walk);
        else if (site->kind == SITE_WALK)
            emit_watch(emitter, plan, site->walk);
        else if (site->kind == SITE_TAIL)
            emit_tail(emitter, plan, site->tail);
        else if (site->kind == SITE_BEFORE_LEAD)
            emit_lead_forgotten(emitter, site->lead);
        else
            emit_entry(emitter, plan, site);
    }
}

bool walks_emit_after(struct emitter *emitter, const struct function_plan *plan)
{
    bool has_sweeps = false;
    for (const struct site *site = map_get_pointer(&plan->sites, emitter->pc); site; site = site->next)
        if (site->kind == SITE_ENTRY && site->can_foresee)
            has_sweeps |= emit_forecast(emitter, plan, site, true);
    return has_sweeps;
}

void walks_emit_loss_of_track(struct emitter *emitter, const struct function_plan *plan)
{
    for (size_t i = 0; i < plan->walks.count; i++) {
        struct watch *watch = watch_of(emitter->thread, plan->walks.items[i]);
        if (watch)
            probe_set(emitter, &watch->count, WATCH_OFF);
    }
}

bool walks_are_tested_at(struct thread *thread, const struct function_plan *plan, uint64_t pc)
{
    for (const struct site *site = map_get_pointer(&plan->sites, pc); site; site = site->next)
        if (site->kind == SITE_TAIL ||
            (site->kind == SITE_WALK && is_probed_in_each_round(site->walk) && watch_of(thread, site->walk)))
            return true;
    return false;
}
