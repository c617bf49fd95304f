// What ppc64le instructions do to linear forms. Whatever is not listed makes its results unknown.
#include "common/compare.h"
#include "runtime/arch/ppc64le/decode.h"
#include "runtime/arch/ppc64le/emit.h"
#include "runtime/tools/bounds/machine.h"

static const struct form unknown;

// Optimised code for POWER10 may have another use for r2.
uint32_t arch_slot_bases(bool is_unoptimised)
{
    return 1U << R1 | (is_unoptimised ? 1U << R2 | 1U << R31 : 0);
}

static bool is(const struct instruction *instruction, const char *mnemonic)
{
    return equal(mnemonic_of(instruction), mnemonic);
}

static struct form address_of(struct machine *machine, const struct instruction *instruction)
{
    const struct effective_address *address = &instruction->arch.address;
    struct form sum = form_constant(address->displacement);
    if (address->base != NO_GPR)
        sum = machine_add(machine, sum, machine->values[address->base], 1, false);
    if (address->index != NO_GPR)
        sum = machine_add(machine, sum, machine->values[address->index], 1, false);
    return sum;
}

static struct form add(struct machine *machine, struct form a, struct form b, uint64_t factor)
{
    return machine_add(machine, a, b, factor, false);
}

static struct form low_word(struct machine *machine, struct form value)
{
    return machine_add(machine, form_constant(0), value, 1, true);
}

// sldi and clrldi 32 are rotations with a mask, and so is their combination.
static struct form rotate(struct machine *machine, const struct instruction *instruction, struct form source)
{
    uint32_t word = instruction->arch.word;
    unsigned shift = rb_field(word) | (word >> 1 & 1) << 5, bound = (word >> 6 & 31) | (word & 32);
    if (is(instruction, "rldicl") && shift == 1 && bound == 63) // the sign bit
        return machine_make_truth(machine,
                                  (struct test){machine_widen(machine, source), form_constant(0), .relation = IS_LESS});
    if (shift >= 31)
        return unknown;
    if (is(instruction, "rldicr") && bound == 63 - shift)
        return add(machine, form_constant(0), source, 1ULL << shift);
    if (is(instruction, "extswsli"))
        return add(machine, form_constant(0), machine_sign_extend(machine, source), 1ULL << shift);
    if ((is(instruction, "rldic") || (is(instruction, "rldicl") && !shift)) && bound == 32 - shift)
        return add(machine, form_constant(0), low_word(machine, source), 1ULL << shift);
    return unknown;
}

// Returns the result, and sets the register that gets it.
static struct form compute(struct machine *machine, const struct instruction *instruction, unsigned *target)
{
    uint32_t word = instruction->arch.word;
    struct form t = machine->values[rt_field(word)], a = machine->values[ra_field(word)];
    struct form b = machine->values[rb_field(word)], zero = form_constant(0), number = form_constant((int16_t)word);
    *target = rt_field(word);
    if (is(instruction, "addi") || is(instruction, "addis"))
        return add(machine, ra_field(word) ? a : zero, number, is(instruction, "addi") ? 1 : 1 << 16);
    if (is(instruction, "add"))
        return add(machine, a, b, 1);
    if (is(instruction, "subf"))
        return add(machine, b, a, -1);
    if (is(instruction, "mulli") || is(instruction, "mulld"))
        return machine_multiply(machine, a, is(instruction, "mulli") ? number : b, false);
    *target = ra_field(word);
    if (is(instruction, "or"))
        return rt_field(word) == rb_field(word) ? t : unknown;
    if (is(instruction, "ori"))
        return (uint16_t)word ? unknown : t;
    if (is(instruction, "extsw"))
        return machine_sign_extend(machine, t);
    return rotate(machine, instruction, t);
}

static void compare(struct machine *machine, const struct instruction *instruction)
{
    uint32_t word = instruction->arch.word;
    bool is_unsigned = is(instruction, "cmpl") || is(instruction, "cmpli");
    if (!is_unsigned && !is(instruction, "cmp") && !is(instruction, "cmpi"))
        return;
    struct form right = is(instruction, "cmpi")    ? form_constant((int16_t)word)
                        : is(instruction, "cmpli") ? form_constant((uint16_t)word)
                                                   : machine->values[rb_field(word)];
    unsigned field = rt_field(word) >> 2;
    machine_compare(machine, field, machine->values[ra_field(word)], right, !(rt_field(word) & 1));
    machine->comparisons[field].is_unsigned = is_unsigned;
}

static void access_memory(struct machine *machine, const struct instruction *instruction)
{
    const struct access *access = &instruction->accesses[0];
    unsigned reg = rt_field(instruction->arch.word);
    struct form sum = address_of(machine, instruction), loaded = unknown;
    struct form address = access->shape == SHAPE_PLAIN && instruction->arch.address.alignment <= 1 ? sum : unknown;
    if (access->kind & ACCESS_WRITE)
        machine_store(machine, instruction->address, address, access->size,
                      is(instruction, "std") || is(instruction, "stw") ? machine->values[reg] : unknown);
    else
        loaded = machine_load(machine, instruction->address, address, access->size);
    machine_forget_registers(machine, instruction->gprs_written);
    if (is(instruction, "ld") || is(instruction, "lwz"))
        machine_set(machine, reg, loaded);
    if (is(instruction, "lwa"))
        machine_set(machine, reg, machine_sign_extend(machine, loaded));
    if (instruction->arch.address.updates)
        machine_set(machine, instruction->arch.address.base, sum);
}

void arch_evaluate(struct machine *machine, const struct instruction *instruction)
{
    for (unsigned field = 0; field < COMPARISON_FIELDS; field++)
        if (instruction->arch.flags_changed & FLAGS_CR0 << field)
            machine->comparisons[field] = (struct test){0};
    if (instruction->arch.branch_registers_written & BRANCH_CTR)
        machine_set(machine, COUNT_REGISTER, unknown);
    if (instruction->access_count) {
        access_memory(machine, instruction);
        return;
    }
    unsigned target = 0;
    struct form result = instruction->arch.prefix ? unknown : compute(machine, instruction, &target);
    compare(machine, instruction);
    machine_forget_registers(machine, instruction->gprs_written);
    if (result.is_known || result.is_truth)
        machine_set(machine, target, result);
}

struct test arch_evaluate_branch(struct machine *machine, const struct instruction *instruction)
{
    static const enum relation relations[] = {IS_LESS, IS_GREATER, IS_EQUAL};
    const struct branch_fields *branch = &instruction->arch.branch;
    if (branch->counts_down) {
        machine_set(machine, COUNT_REGISTER, add(machine, machine->values[COUNT_REGISTER], form_constant(1), -1));
        return branch->tests_bit ? (struct test){0}
                                 : (struct test){machine->values[COUNT_REGISTER], form_constant(0),
                                                 .relation = branch->wants_zero ? IS_EQUAL : IS_NOT_EQUAL};
    }
    if (!branch->tests_bit || branch->bi % 4 >= COUNT_OF(relations))
        return (struct test){0};
    struct test test = machine->comparisons[branch->bi / 4];
    test.relation = relations[branch->bi % 4] ^ !branch->wants_set;
    return machine_resolve(machine, test);
}
