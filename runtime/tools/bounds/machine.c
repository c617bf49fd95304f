// Linear forms, and the registers and slots that hold them. See machine.h.
#include "runtime/tools/bounds/machine.h"

static const struct form unknown;

static bool add_term(struct form *form, unsigned input, uint64_t factor)
{
    unsigned i = 0;
    while (i < form->term_count && form->inputs[i] != input)
        i++;
    if (i == MOST_TERMS)
        return false;
    if (i == form->term_count) {
        form->inputs[form->term_count++] = input;
        form->factors[i] = 0;
    }
    form->factors[i] += factor;
    if (!form->factors[i]) {
        form->term_count--;
        form->inputs[i] = form->inputs[form->term_count];
        form->factors[i] = form->factors[form->term_count];
    }
    return true;
}

static struct form guarded(struct machine *machine, struct form value, bool is_unsigned)
{
    if (!value.is_known || machine->guard_count == MOST_GUARDS)
        return unknown;
    if (!value.term_count)
        return form_constant(is_unsigned ? (uint32_t)value.constant : (uint64_t)(int64_t)(int32_t)value.constant);
    value.is_narrow = false;
    machine->guards[machine->guard_count++] = (struct guard){value, is_unsigned};
    return value;
}

struct form machine_widen(struct machine *machine, struct form value)
{
    return value.is_narrow ? guarded(machine, value, true) : value;
}

struct form machine_sign_extend(struct machine *machine, struct form value)
{
    return guarded(machine, value, false);
}

struct form machine_add(struct machine *machine, struct form a, struct form b, uint64_t factor, bool is_narrow)
{
    if (!a.is_known || !b.is_known)
        return unknown;
    if (!is_narrow) {
        a = machine_widen(machine, a);
        b = machine_widen(machine, b);
    }
    bool fits = a.is_known && b.is_known;
    for (unsigned i = 0; fits && i < b.term_count; i++)
        fits = add_term(&a, b.inputs[i], b.factors[i] * factor);
    a.constant += b.constant * factor;
    a.is_narrow = is_narrow;
    if (is_narrow)
        a.constant = (int32_t)a.constant;
    return fits ? a : unknown;
}

struct form machine_multiply(struct machine *machine, struct form a, struct form b, bool is_narrow)
{
    struct form number = a.term_count ? b : a, other = a.term_count ? a : b;
    if (!number.is_known || number.term_count)
        return unknown;
    uint64_t factor = is_narrow ? (uint64_t)(int32_t)number.constant : machine_widen(machine, number).constant;
    return machine_add(machine, form_constant(0), other, factor, is_narrow);
}

void machine_set(struct machine *machine, unsigned reg, struct form value)
{
    machine->values[reg] = machine->is_conditional ? unknown : value;
}

void machine_forget_registers(struct machine *machine, uint32_t gprs)
{
    for (unsigned reg = 0; reg < ARCH_GPR_COUNT; reg++)
        if (gprs >> reg & 1)
            machine->values[reg] = unknown;
}

void machine_compare(struct machine *machine, unsigned field, struct form left, struct form right, bool is_narrow)
{
    if (!is_narrow) {
        left = machine_widen(machine, left);
        right = machine_widen(machine, right);
    }
    machine->comparisons[field] =
        machine->is_conditional ? (struct test){0} : (struct test){left, right, .is_narrow = is_narrow};
}

struct form machine_make_truth(struct machine *machine, struct test test)
{
    machine->truth = test;
    for (unsigned reg = 0; reg < ARCH_GPR_COUNT; reg++)
        machine->values[reg].is_truth = false;
    for (unsigned field = 0; field < COMPARISON_FIELDS; field++)
        machine->comparisons[field].left.is_truth = false;
    return (struct form){.is_truth = true};
}

struct test machine_resolve(const struct machine *machine, struct test test)
{
    if (!test.left.is_truth)
        return test;
    bool is_with_zero = test.right.is_known && !test.right.term_count && !test.right.constant;
    struct test truth = is_with_zero && test.relation <= IS_NOT_EQUAL ? machine->truth : (struct test){0};
    truth.relation ^= test.relation == IS_EQUAL;
    return truth;
}

// A probe reads slots ahead of the loop, so only what is sure to be mapped can be one.
static bool can_be_slot(const struct machine *machine, const struct form *address, unsigned size)
{
    if (!address->is_known || address->term_count > 1 || (size != sizeof(uint32_t) && size != sizeof(uint64_t)))
        return false;
    if (!address->term_count)
        return address->constant >= machine->module_start && address->constant + size <= machine->module_end;
    return address->factors[0] == 1 && (int64_t)address->constant == (int32_t)address->constant &&
           address->inputs[0] < ARCH_GPR_COUNT && machine->slot_bases >> address->inputs[0] & 1;
}

// Its input, or 0.
static unsigned slot_at(struct machine *machine, const struct form *address, unsigned size)
{
    if (!can_be_slot(machine, address, size))
        return 0;
    for (unsigned i = 0; i < machine->slot_count; i++) {
        const struct form *known = &machine->slots[i].address;
        if (known->constant == address->constant && known->term_count == address->term_count &&
            (!known->term_count || known->inputs[0] == address->inputs[0]))
            return machine->slots[i].size == size ? FIRST_SLOT + i : 0;
    }
    if (machine->slot_count == MOST_SLOTS)
        return 0;
    machine->slots[machine->slot_count] = (struct slot){*address, size};
    return FIRST_SLOT + machine->slot_count++;
}

static unsigned touch(struct machine *machine, uint64_t pc, struct form address, unsigned size, bool is_write)
{
    address = machine_widen(machine, address);
    unsigned slot = slot_at(machine, &address, size);
    bool is_listed = address.is_known && (is_write || !slot) && machine->touch_count < MOST_TOUCHES;
    if (is_listed)
        machine->touches[machine->touch_count++] =
            (struct touch){address, pc, size, slot, is_write, machine->is_conditional, !machine->has_passed_exit};
    machine->has_unknown_store |= is_write && !is_listed;
    return slot;
}

struct form machine_load(struct machine *machine, uint64_t pc, struct form address, unsigned size)
{
    unsigned slot = touch(machine, pc, address, size, false);
    struct form value = slot ? machine->values[slot] : unknown;
    value.is_narrow |= value.is_known && size < sizeof(uint64_t);
    return value;
}

void machine_store(struct machine *machine, uint64_t pc, struct form address, unsigned size, struct form value)
{
    unsigned slot = touch(machine, pc, address, size, true);
    if (slot)
        machine_set(machine, slot, value.is_known ? value : unknown);
}
