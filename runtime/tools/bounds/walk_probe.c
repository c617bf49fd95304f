// Runs at a loop's entry when a walk is outside its cached range. Built for lean context.
#include "runtime/tools/bounds/walk.h"

// Products of such a count and a stride cannot overflow.
#define MOST_ROUNDS (1LL << 36)
#define LARGEST_OPERAND (1LL << 60)

static void read_inputs(const struct walk_plan *plan, uint64_t *values, uint64_t *changes)
{
    for (const struct plan_input *input = plan->inputs; input < plan->inputs + plan->input_count; input++) {
        uint64_t value = input->saved ? *input->saved : 0, address = value + input->slot.address.constant;
        if (input->slot.size)
            value =
                input->slot.size == sizeof value ? *(const uint64_t *)address : (uint64_t) * (const int32_t *)address;
        values[input->input] = value;
        changes[input->input] = input->change;
    }
}

static int64_t operand(const struct test *test, uint64_t value)
{
    return !test->is_narrow ? (int64_t)value : test->is_unsigned ? (int64_t)(uint32_t)value : (int64_t)(int32_t)value;
}

static bool is_plain(const struct test *test, int64_t value)
{
    return value == operand(test, value) && value < LARGEST_OPERAND &&
           value >= (test->is_unsigned ? 0 : -LARGEST_OPERAND);
}

// How many rounds go on past the exit; -1 if an operand of its test would wrap around first.
static int64_t count_rounds(const struct countdown *countdown, const uint64_t *values, const uint64_t *changes)
{
    const struct test *test = &countdown->test;
    int64_t left = operand(test, form_terms(&test->left, values) + test->left.constant);
    int64_t right = operand(test, form_terms(&test->right, values) + test->right.constant);
    uint64_t left_change = form_terms(&test->left, changes), right_change = form_terms(&test->right, changes);
    if (!is_plain(test, left) || !is_plain(test, right))
        return -1;
    int64_t step = (int64_t)countdown->step,
            gap = (int64_t)(left_change - right_change) > 0 ? right - left : left - right;
    gap += test->relation == IS_NOT_LESS || test->relation == IS_NOT_GREATER;
    if (countdown->ends_at_equality && (gap < 0 || gap % step))
        return -1;
    int64_t rounds = gap > 0 ? (gap + step - 1) / step : 0;
    return rounds < MOST_ROUNDS && is_plain(test, (int64_t)(left + rounds * left_change)) &&
                   is_plain(test, (int64_t)(right + rounds * right_change))
               ? rounds
               : -1;
}

static void cache(struct walk *walk, struct clear_range range)
{
    if (walk->cached[0].low != range.low || walk->cached[0].reach != range.reach)
        walk->cached[1] = walk->cached[0];
    walk->cached[0] = range;
}

static bool recall(struct walk *walk, uint64_t first, uint64_t last)
{
    for (const struct clear_range *range = walk->recent; range < walk->recent + RECENT_RANGES; range++) {
        if (first - range->low <= range->reach && last - range->low <= range->reach) {
            cache(walk, *range);
            return true;
        }
    }
    return false;
}

void service_check_walks(struct thread *thread, const struct service *service)
{
    const struct walk_plan *plan = service->data;
    uint64_t values[INPUT_COUNT], changes[INPUT_COUNT];
    thread->mode = service->mode;
    read_inputs(plan, values, changes);
    int64_t past_exit = count_rounds(&plan->countdown, values, changes);
    for (struct walk *walk = plan->walks; past_exit >= 0 && walk < plan->walks + plan->walk_count; walk++) {
        uint64_t rounds = past_exit + walk->touch.is_before_exit;
        uint64_t first = form_terms(&walk->touch.address, values) + walk->touch.address.constant;
        if (!rounds || recall(walk, first, first + (rounds - 1) * walk->stride))
            continue;
        host_enter(thread);
        struct clear_range range;
        if (walk_check(thread, plan, walk, values, rounds, &range)) {
            walk->recent[walk->next_recent++ % RECENT_RANGES] = range;
            cache(walk, range);
        }
        host_leave(thread);
    }
    service_keep_event(thread, service);
}
