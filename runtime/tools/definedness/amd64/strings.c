// The steps of string instructions with a repeat prefix. The plan is that of one element. Ordinary runs are handled
// in bulk, and the rest an element at a time.
#include "runtime/core/space.h"
#include "runtime/tools/definedness/amd64/table.h"

enum {
    FLAG_DIRECTION = 0x400,
    // After an invalid element the instruction may well fault, so its count is no longer to be believed.
    LONGEST_OVERRUN = 1 << 20,
};

struct string {
    struct thread *thread;
    const struct step_plan *plan;
    uint64_t count;
    uint64_t size;  // of an element
    int64_t stride; // from one to the next
    enum repeat repeat;
    uint64_t compared; // so far
};

static struct string string_of(struct thread *thread, const struct step_plan *plan, enum repeat repeat)
{
    uint64_t count_bits = plan->addresses[0].is_narrow ? UINT32_MAX : UINT64_MAX;
    const struct register_shadow *shadow = register_shadow_of(thread);
    if (plan_checks(plan) && UNLIKELY(shadow->cells[RCX])) {
        if (shadow->cells[RCX] & count_bits)
            report_condition(thread, shadow->origins[RCX]);
        gpr_set(thread, RCX, 0, 0);
    }
    int64_t size = plan->lane_bits / 8;
    struct string string = {
        .thread = thread,
        .plan = plan,
        .count = min_u64(thread->registers.gpr[RCX] & count_bits, GUEST_WINDOW_END),
        .size = size,
        .stride = thread->registers.flags & FLAG_DIRECTION ? -size : size,
        .repeat = repeat,
    };
    if (string.count)
        check_addresses(thread, plan);
    return string;
}

static uint64_t address_at(const struct string *string, struct operand operand, uint64_t index)
{
    return arch_address(&string->thread->registers, &string->plan->addresses[operand.place]) + index * string->stride;
}

// The lowest address among `count` elements from the one at `first`.
static uint64_t range_start(const struct string *string, struct operand operand, uint64_t first, uint64_t count)
{
    return address_at(string, operand, string->stride > 0 ? first : first + count - 1);
}

// How many of the first `count` elements come before one whose shadow has any of `flags`.
static uint64_t elements_without(const struct string *string, struct operand operand, uint64_t count, uint8_t flags)
{
    if (operand.kind != OPERAND_MEMORY)
        return count;
    if (string->stride > 0)
        return shadow_find(address_at(string, operand, 0), count * string->size, flags) >>
               __builtin_ctzll(string->size);
    uint64_t index = 0;
    while (index < count && shadow_find(address_at(string, operand, index), string->size, flags) == string->size)
        index++;
    return index;
}

static void step_element(const struct string *string, uint64_t index)
{
    struct step_plan element = *string->plan;
    for (unsigned i = 0; i < COUNT_OF(element.addresses); i++)
        element.addresses[i].displacement += index * string->stride;
    step_general(string->thread, &element);
}

static void define_elements(const struct string *string, uint64_t first, uint64_t count)
{
    struct operand to = string->plan->outputs[0];
    if (count && string->plan->output_count && to.kind == OPERAND_MEMORY)
        shadow_define(range_start(string, to, first, count), count * string->size);
}

// Returns false if the elements must go one by one.
static bool move_in_bulk(const struct string *string, uint64_t count)
{
    struct operand from = string->plan->inputs[0];
    struct operand to = string->plan->outputs[0];
    if (to.kind != OPERAND_MEMORY)
        return false;
    if (from.kind != OPERAND_MEMORY) {
        if (register_word(string->thread, from))
            return false;
        define_elements(string, 0, count);
        return true;
    }
    // A copy that runs into its own output repeats a pattern, which memmove would not.
    uint64_t source = range_start(string, from, 0, count);
    uint64_t destination = range_start(string, to, 0, count);
    uint64_t lead = string->stride > 0 ? destination - source : source - destination;
    if (lead && lead < count * string->size)
        return false;
    shadow_copy(destination, source, count * string->size);
    return true;
}

static void step_repeated_move(struct thread *thread, const struct step_plan *plan)
{
    struct string string = string_of(thread, plan, REPEAT_ALWAYS);
    if (!plan_checks(plan)) {
        define_elements(&string, 0, string.count);
        return;
    }
    uint64_t valid = elements_without(&string, plan->inputs[0], string.count, SHADOW_NO_READ);
    valid = elements_without(&string, plan->outputs[0], valid, SHADOW_NO_WRITE);
    if (valid && !move_in_bulk(&string, valid))
        for (uint64_t index = 0; index < valid; index++)
            step_element(&string, index);
    if (valid == string.count)
        return;
    // The first invalid element can pass as a partial load, so the one after it is tried too.
    uint64_t tried = min_u64(string.count, valid + (string.size >= 4 ? 2 : 1));
    for (uint64_t index = valid; index < tried; index++)
        step_element(&string, index);
    define_elements(&string, tried, min_u64(string.count - tried, LONGEST_OVERRUN));
}

static uint64_t value_at(const struct string *string, struct operand operand, uint64_t index)
{
    uint64_t value = 0;
    if (operand.kind != OPERAND_MEMORY)
        return string->thread->registers.gpr[RAX] & ones(string->size * 8);
    const uint8_t *bytes = (const uint8_t *)address_at(string, operand, index);
    for (unsigned i = 0; i < string->size; i++)
        value |= (uint64_t)bytes[i] << i * 8;
    return value;
}

// Reads just what the instruction is about to.
static void count_comparisons(void *context)
{
    struct string *string = context;
    const struct operand *inputs = string->plan->inputs;
    for (uint64_t index = 0; index < string->count; index++) {
        *(volatile uint64_t *)&string->compared = index + 1;
        bool equal = value_at(string, inputs[0], index) == value_at(string, inputs[1], index);
        if (equal != (string->repeat == REPEAT_WHILE_EQUAL))
            return;
    }
}

static bool is_clean(const struct string *string, struct operand operand)
{
    if (operand.kind != OPERAND_MEMORY)
        return !register_word(string->thread, operand);
    return elements_without(string, operand, string->compared, SHADOW_UNDEFINED | SHADOW_NO_READ) == string->compared;
}

static void repeat_comparison(struct thread *thread, const struct step_plan *plan, enum repeat repeat)
{
    struct string string = string_of(thread, plan, repeat);
    if (!plan_checks(plan) || !string.count)
        return;
    guest_try(thread, count_comparisons, &string);
    if (is_clean(&string, plan->inputs[0]) && is_clean(&string, plan->inputs[1])) {
        flags_write(thread, FLAG_ALL, 0, 0);
        return;
    }
    for (uint64_t index = 0; index < string.compared; index++) {
        step_element(&string, index);
        if (index + 1 < string.count && flags_undefined(thread) & FLAG_ZERO) {
            report_condition(thread, register_shadow_of(thread)->origins[ARCH_FLAGS_CELL]);
            flags_write(thread, FLAG_ALL, 0, 0);
        }
    }
}

static void step_while_equal(struct thread *thread, const struct step_plan *plan)
{
    repeat_comparison(thread, plan, REPEAT_WHILE_EQUAL);
}

static void step_while_different(struct thread *thread, const struct step_plan *plan)
{
    repeat_comparison(thread, plan, REPEAT_WHILE_DIFFERENT);
}

step_function *repeated_step(enum repeat repeat)
{
    return repeat == REPEAT_ALWAYS        ? step_repeated_move
           : repeat == REPEAT_WHILE_EQUAL ? step_while_equal
                                          : step_while_different;
}
