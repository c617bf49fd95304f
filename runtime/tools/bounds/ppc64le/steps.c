// Decodes ppc64le instructions into steps.
#include "runtime/tools/bounds/steps.h"

#include "common/compare.h"
#include "runtime/arch/ppc64le/decode.h"
#include "runtime/arch/ppc64le/emit.h"
#include "runtime/core/port.h"
#include "runtime/core/space.h"

// The global entry point sets r2 from the function's address in r12, or from nothing in a fixed executable.
uint64_t arch_table_address(const struct module *module, uint64_t function)
{
    uint32_t words[2];
    if (arch_second_entry(module, function) == function || !guest_read(words, function, sizeof words) ||
        opcode_field(words[0]) != OP_ADDIS)
        return 0;
    return (ra_field(words[0]) ? function : 0) + (int64_t)(int16_t)words[0] * (1 << 16) + (int16_t)words[1];
}

uint32_t arch_result_registers(void)
{
    return 1U << R3 | 1U << R4;
}

static bool is(const struct instruction *instruction, const char *mnemonic)
{
    return equal(mnemonic_of(instruction), mnemonic);
}

static bool is_any(const struct instruction *instruction, const char *const *mnemonics, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (is(instruction, mnemonics[i]))
            return true;
    return false;
}

static struct step based_sum(const struct step_list *list, unsigned to, unsigned base, unsigned index, int64_t constant)
{
    bool is_table = base == R2 && list->table;
    return step_sum(to, is_table || base == NO_GPR ? NO_PLACE : base, index == NO_GPR ? NO_PLACE : index, 1,
                    constant + (is_table ? (int64_t)list->table : 0));
}

static struct step shifted(unsigned to, unsigned from, unsigned shift, bool is_narrow)
{
    return shift < 31 ? step_narrowed(step_sum(to, NO_PLACE, from, 1 << shift, 0), is_narrow)
                      : step_copy(to, UNKNOWN_PLACE);
}

// Shifts, and the clearing of high bits, are rotations with a mask.
static struct step rotate(const struct instruction *instruction, unsigned to, unsigned from)
{
    uint32_t word = instruction->arch.word;
    unsigned shift = rb_field(word) | (word >> 1 & 1) << 5, bound = (word >> 6 & 31) | (word & 32);
    if (is(instruction, "rlwinm")) {
        unsigned first = word >> 6 & 31, last = word >> 1 & 31;
        if (last != 31U - rb_field(word) || (first && rb_field(word)))
            return step_copy(to, UNKNOWN_PLACE);
        return first ? step_of_kind(STEP_COPY_TRUTH, to, from, NO_PLACE) : shifted(to, from, rb_field(word), true);
    }
    if (is(instruction, "rldicl") && shift == 1 && bound == 63) // the sign bit
        return step_testing(STEP_TRUTH, to, from, IS_LESS);
    if (is(instruction, "rldicr") && bound == 63 - shift)
        return shifted(to, from, shift, false);
    if (is(instruction, "extswsli") ||
        ((is(instruction, "rldic") || (is(instruction, "rldicl") && !shift)) && bound == 32 - shift))
        return shifted(to, from, shift, true);
    return step_copy(NO_PLACE, UNKNOWN_PLACE);
}

static struct step compute_logical(const struct instruction *instruction)
{
    uint32_t word = instruction->arch.word;
    unsigned to = ra_field(word), from = rt_field(word);
    bool has_one_source = rt_field(word) == rb_field(word);
    if (is(instruction, "or") && has_one_source)
        return step_copy(to, from);
    if (is(instruction, "nor") && has_one_source)
        return step_sum(to, NO_PLACE, from, -1, -1);
    if (is(instruction, "ori")) // compilers add small constants to aligned numbers this way
        return step_sum(to, from, NO_PLACE, 0, (uint16_t)word);
    if (is(instruction, "xori") && (uint16_t)word == 1)
        return (struct step){.kind = STEP_COPY_TRUTH, .to = to, .a = from, .b = NO_PLACE, .constant = 1};
    if (is(instruction, "extsw"))
        return step_narrowed(step_copy(to, from), true);
    return rotate(instruction, to, from);
}

// Its target is NO_PLACE if nothing is known of the instruction.
static struct step compute(struct step_list *list, const struct instruction *instruction)
{
    uint32_t word = instruction->arch.word;
    unsigned t = rt_field(word), a = ra_field(word), b = rb_field(word);
    int64_t number = (int16_t)word;
    if (instruction->arch.prefix)
        return is(instruction, "paddi") && has_trait(instruction, IS_PC_RELATIVE)
                   ? step_sum(t, NO_PLACE, NO_PLACE, 0, instruction->arch.address.displacement)
                   : step_copy(NO_PLACE, UNKNOWN_PLACE);
    if (is(instruction, "addi") || is(instruction, "addis"))
        return based_sum(list, t, a ? a : NO_GPR, NO_GPR, is(instruction, "addi") ? number : number * (1 << 16));
    if (is(instruction, "addic") || is(instruction, "addic."))
        return step_sum(t, a, NO_PLACE, 0, number);
    if (is(instruction, "add"))
        return step_sum(t, a, b, 1, 0);
    if (is(instruction, "subf"))
        return step_sum(t, b, a, -1, 0);
    if (is(instruction, "subfic") || is(instruction, "neg"))
        return step_sum(t, NO_PLACE, a, -1, is(instruction, "neg") ? 0 : number);
    if (is(instruction, "mulli"))
        return step_sum(t, NO_PLACE, a, (int32_t)number, 0);
    if (is(instruction, "mulld") || is(instruction, "mullw"))
        return step_narrowed(step_of_kind(STEP_PRODUCT, t, a, b), is(instruction, "mullw"));
    if (is(instruction, "maddld")) {
        steps_add(list, step_of_kind(STEP_PRODUCT, FIRST_TEMPORARY, a, b));
        return step_sum(t, FIRST_TEMPORARY, word >> 6 & 31, 1, 0);
    }
    if (instruction->arch.branch_registers_written & BRANCH_CTR)
        return step_copy(COUNT_REGISTER, is(instruction, "mtspr") ? t : UNKNOWN_PLACE);
    return compute_logical(instruction);
}

static bool read_comparison(struct step_list *list, const struct instruction *instruction)
{
    uint32_t word = instruction->arch.word;
    bool has_number = is(instruction, "cmpi") || is(instruction, "cmpli");
    if (!has_number && !is(instruction, "cmp") && !is(instruction, "cmpl"))
        return false;
    int64_t number = is(instruction, "cmpi") ? (int16_t)word : has_number ? (uint16_t)word : 0;
    struct step difference = step_sum(FIRST_COMPARISON + (rt_field(word) >> 2), ra_field(word),
                                      has_number ? NO_PLACE : rb_field(word), -1, -number);
    steps_add(list, step_narrowed(difference, !(rt_field(word) & 1)));
    return true;
}

static void read_access(struct step_list *list, const struct instruction *instruction)
{
    static const char *const plain[] = {"ld",   "ldx", "ldu",  "pld",  "lwz",  "lwzx", "lwzu", "plwz", "lwa", "lwax",
                                        "plwa", "std", "stdx", "stdu", "pstd", "stw",  "stwx", "stwu", "pstw"};
    const struct access *access = &instruction->accesses[0];
    const struct effective_address *address = &instruction->arch.address;
    bool is_integer = !instruction->arch.vsrs_read && !instruction->arch.vsrs_written;
    bool writes = access->kind & ACCESS_WRITE;
    unsigned data = is_any(instruction, plain, COUNT_OF(plain)) ? (unsigned)rt_field(instruction->arch.word)
                    : writes && is_integer                      ? UNKNOWN_PLACE
                                                                : NO_PLACE;
    struct step sum = based_sum(list, address->base, address->base, address->index, address->displacement);
    struct step step = access->shape == SHAPE_PLAIN && address->alignment <= 1 ? sum : step_copy(0, UNKNOWN_PLACE);
    step.kind = writes ? STEP_STORE : STEP_LOAD;
    step.to = data;
    step.size = access->size;
    steps_add(list, step);
    if (address->updates)
        steps_add(list, sum);
}

static void read_branch(struct step_list *list, const struct branch_fields *branch)
{
    static const enum relation relations[] = {IS_LESS, IS_GREATER, IS_EQUAL};
    if (branch->counts_down)
        steps_add(list, step_sum(COUNT_REGISTER, COUNT_REGISTER, NO_PLACE, 0, -1));
    if (branch->counts_down && !branch->tests_bit)
        steps_add(list,
                  step_testing(STEP_BRANCH, NO_PLACE, COUNT_REGISTER, branch->wants_zero ? IS_EQUAL : IS_NOT_EQUAL));
    else if (!branch->counts_down && branch->tests_bit && branch->bi % 4 < COUNT_OF(relations))
        steps_add(list, step_testing(STEP_BRANCH, NO_PLACE, FIRST_COMPARISON + branch->bi / 4,
                                     relations[branch->bi % 4] ^ !branch->wants_set));
}

// `ori N,N,0`, which pads code.
static bool is_no_operation(const struct instruction *instruction)
{
    uint32_t word = instruction->arch.word;
    return !instruction->arch.prefix && opcode_field(word) == opcode_field(NOP) && !(uint16_t)word &&
           rt_field(word) == ra_field(word);
}

void arch_read_steps(struct step_list *list, const struct instruction *instruction)
{
    if (instruction->flow != FLOW_NEXT) {
        read_branch(list, &instruction->arch.branch);
        return;
    }
    // A register that is written and has no step would become unknown.
    if (is_no_operation(instruction) && instruction->gprs_written)
        steps_add(list, step_copy(ra_field(instruction->arch.word), ra_field(instruction->arch.word)));
    if (is_no_operation(instruction) || read_comparison(list, instruction))
        return;
    struct step result = instruction->access_count ? step_copy(NO_PLACE, UNKNOWN_PLACE) : compute(list, instruction);
    if (instruction->access_count)
        read_access(list, instruction);
    else if (result.to != NO_PLACE)
        steps_add(list, result);
    // A record form compares its result with zero.
    for (unsigned field = 0; FIRST_COMPARISON + field < PLACE_COUNT; field++)
        if (instruction->arch.flags_changed & FLAGS_CR0 << field)
            steps_add(list,
                      step_copy(FIRST_COMPARISON + field, !field && result.to != NO_PLACE ? result.to : UNKNOWN_PLACE));
}
