// The definedness rules against brute force. Each form of each instruction that this processor has is run many times
// with only its undefined bits varied. A bit that varies must be called undefined; and for the exact rules, with every
// combination tried, one that does not vary must be called defined.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/tools/definedness/amd64/lower.h"
#include "runtime/tools/definedness/branch.h"
#include "tests/definedness/forms.h"
#include "tests/definedness/machine.h"
#include "tests/unit/unit.h"

enum {
    TRIALS_A_FORM = 16,
    SAMPLED_RUNS = 8,
    MOST_ENUMERATED_BITS = 4,
    POINTER_OFFSET = 192,
    MOST_SHOWN = 40,
};

// Cells that an instruction's operands cover.
struct area {
    unsigned first, bits;
};

struct trial {
    uint64_t seed;
    uint8_t bytes[32];
    struct instruction instruction;
    const struct step_plan *plan;
    struct area areas[ZYDIS_MAX_OPERAND_COUNT + 1];
    unsigned area_count;
    bool repeats_register;
    struct state values, undefined, claimed, varying;
    unsigned bits[MOST_ENUMERATED_BITS], bit_count; // if every combination is tried
    unsigned conditions_seen[2];                    // false and true, a bit a condition
};

static struct {
    unsigned trials, exact_trials, simulated, failures;
    bool has_failed[ZYDIS_MNEMONIC_MAX_VALUE + 1], has_run[ZYDIS_MNEMONIC_MAX_VALUE + 1];
} tally;

static uint64_t below(struct trial *trial, uint64_t limit)
{
    return test_random(&trial->seed) % limit;
}

// Random words are never equal, zero or in range, so most are something else.
static uint64_t random_value(struct trial *trial, uint64_t common)
{
    uint64_t bits = test_random(&trial->seed);
    switch (below(trial, 10)) {
    case 0:
        return -(bits & 1);
    case 1:
        return bits % 70;
    case 2:
        return bits & 0x0303030303030303;
    case 3:
        return bits & 0x0000001f0000001f;
    case 4:
        return (1ULL << bits % 64) - (bits >> 8 & 1);
    case 5:
    case 6:
        return common;
    default:
        return bits;
    }
}

static void add_area(struct trial *trial, unsigned first, unsigned bits)
{
    for (unsigned i = 0; i < trial->area_count; i++)
        trial->repeats_register |= trial->areas[i].first == first;
    trial->areas[trial->area_count++] = (struct area){first, bits};
}

static void choose_values(struct trial *trial)
{
    const struct arch_instruction *arch = &trial->instruction.arch;
    uint64_t *words = trial->values.words;
    uint64_t common = random_value(trial, 0);
    for (unsigned i = 0; i < STATE_WORDS; i++)
        words[i] = random_value(trial, common);
    for (unsigned i = 0; i < 8; i++) { // ordinary numbers, which x87 arithmetic does not refuse
        words[FIRST_X87_CELL + i * X87_CELLS] |= arch->decoded.meta.category == ZYDIS_CATEGORY_X87_ALU ? 1ULL << 63 : 0;
        words[FIRST_X87_CELL + i * X87_CELLS + 1] = 0x3ffc + below(trial, 8);
    }
    words[ARCH_FLAGS_CELL] = test_random(&trial->seed) & (FLAG_ALL | FLAG_DIRECTION);
    if (arch->decoded.meta.category == ZYDIS_CATEGORY_STRINGOP)
        words[RCX] = below(trial, 12);
}

// Points the operand at the memory, and keeps whatever else forms its address small.
static void aim_at_memory(struct trial *trial, const ZydisDecodedOperand *operand, struct access access)
{
    uint64_t *words = trial->values.words;
    bool is_string = trial->instruction.arch.decoded.meta.category == ZYDIS_CATEGORY_STRINGOP;
    words[gpr_of(operand->mem.base)] = MEMORY_ADDRESS + POINTER_OFFSET + (is_string ? below(trial, 3) * 8 : 0);
    if (access.shape == SHAPE_GATHER) {
        bool is_wide = rule_table[trial->instruction.arch.decoded.mnemonic].variant == 8;
        for (unsigned i = 0; i < VECTOR_CELLS; i++)
            words[register_operand(operand->mem.index).place / 8 + i] =
                is_wide ? below(trial, 24) - 8 : below(trial, 16) << 32 | (uint32_t)(below(trial, 24) - 8);
    } else if (access.shape == SHAPE_IRREGULAR) {
        ZydisRegister offset = register_in(&trial->instruction.arch.operands[1]);
        words[gpr_of(offset)] = gpr_of(offset) == RAX ? below(trial, 64) : below(trial, 256) - 64;
    }
    if (operand->id == trial->instruction.accesses[0].operand)
        add_area(trial, ARCH_CELL_COUNT + POINTER_OFFSET / 8, access.shape > SHAPE_MASKED ? 256 : operand->size);
}

static void find_areas(struct trial *trial)
{
    const struct instruction *instruction = &trial->instruction;
    trial->area_count = 0;
    trial->repeats_register = false;
    for (unsigned i = 0; i < instruction->access_count; i++)
        aim_at_memory(trial, &instruction->arch.operands[instruction->accesses[i].operand], instruction->accesses[i]);
    for (unsigned i = 0; i < instruction->arch.decoded.operand_count; i++) {
        const ZydisDecodedOperand *operand = &instruction->arch.operands[i];
        struct operand cells = register_operand(register_in(operand));
        if (cells.kind)
            add_area(trial, cells.place / 8, (cells.size + cells.place % 8) * 8);
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
            for (unsigned term = 0; term < 2; term++)
                if (gpr_of(term ? operand->mem.index : operand->mem.base) >= 0)
                    add_area(trial, gpr_of(term ? operand->mem.index : operand->mem.base), 64);
    }
    if (instruction->flags_read | flags_changed(&instruction->arch.decoded))
        add_area(trial, ARCH_FLAGS_CELL, 12);
    if (instruction->arch.decoded.mnemonic == ZYDIS_MNEMONIC_FNSTSW)
        add_area(trial, X87_STATUS_CELL, 16);
    if (!trial->area_count)
        add_area(trial, FIRST_VECTOR_CELL, 16 * 512);
}

static bool may_be_undefined(const struct trial *trial, unsigned bit)
{
    // These two push nothing if their operand is huge, which the rules do not model.
    ZydisMnemonic mnemonic = trial->instruction.arch.decoded.mnemonic;
    if ((mnemonic == ZYDIS_MNEMONIC_FPTAN || mnemonic == ZYDIS_MNEMONIC_FSINCOS) && bit / 64 == FIRST_X87_CELL + 1)
        return false;
    return machine_has_cell(bit / 64) && (bit / 64 != ARCH_FLAGS_CELL || FLAG_ALL >> bit % 64 & 1);
}

static bool make_undefined(struct trial *trial, unsigned bit)
{
    bool is_new = may_be_undefined(trial, bit) && !lane_get(trial->undefined.words, bit, 1);
    if (is_new)
        lane_put(trial->undefined.words, bit, 1, 1);
    return is_new;
}

// What lies beside an operand in its register counts too.
static struct area random_area(struct trial *trial)
{
    struct area area = trial->areas[below(trial, trial->area_count)];
    bool is_vector = area.first >= FIRST_VECTOR_CELL && area.first < ARCH_CELL_COUNT;
    if (below(trial, 4) == 0 && (is_vector || area.first < ARCH_GPR_COUNT))
        area.bits = is_vector ? ARCH_VECTOR_SIZE * 8 : 64;
    return area;
}

static void choose_undefined_bits(struct trial *trial, bool enumerates)
{
    memset(&trial->undefined, 0, sizeof trial->undefined);
    trial->bit_count = 0;
    for (unsigned count = 1 + below(trial, enumerates ? MOST_ENUMERATED_BITS : 3); count; count--) {
        struct area area = random_area(trial);
        unsigned width = enumerates ? 1 : min_u64(1U << below(trial, 10), area.bits);
        unsigned start = below(trial, area.bits / width) * width;
        if (enumerates && below(trial, 3) == 0) // a sign
            start = min_u64(start | ones(3 + below(trial, 4)), area.bits - 1);
        for (unsigned bit = area.first * 64 + start; width--; bit++)
            if (make_undefined(trial, bit) && enumerates)
                trial->bits[trial->bit_count++] = bit;
    }
}

static bool condition_holds(uint64_t flags, enum condition condition)
{
    bool less = !(flags & FLAG_SIGN) != !(flags & FLAG_OVERFLOW);
    bool holds[] = {flags & FLAG_OVERFLOW,
                    flags & FLAG_CARRY,
                    flags & FLAG_ZERO,
                    flags & (FLAG_CARRY | FLAG_ZERO),
                    flags & FLAG_SIGN,
                    flags & FLAG_PARITY,
                    less,
                    less || flags & FLAG_ZERO};
    return holds[condition / 2];
}

static void vary(struct trial *trial, unsigned run, struct state *state)
{
    *state = trial->values;
    for (unsigned i = 0; i < trial->bit_count; i++)
        state->words[trial->bits[i] / 64] ^= (uint64_t)(run >> i & 1) << trial->bits[i] % 64;
    for (unsigned i = 0; !trial->bit_count && run && i < STATE_WORDS; i++) {
        uint64_t undefined = trial->undefined.words[i];
        if (undefined)
            state->words[i] = (state->words[i] & ~undefined) |
                              ((run <= 2 ? 1 - (uint64_t)run : test_random(&trial->seed)) & undefined);
    }
}

// Returns false if the instruction faulted.
static bool find_varying_bits(struct trial *trial, struct state *first)
{
    memset(&trial->varying, 0, sizeof trial->varying);
    trial->conditions_seen[0] = trial->conditions_seen[1] = 0;
    for (unsigned run = 0; run < (trial->bit_count ? 1U << trial->bit_count : SAMPLED_RUNS); run++) {
        struct state before, after;
        vary(trial, run, &before);
        if (!machine_run(&before, &after))
            return false;
        if (!run)
            *first = after;
        for (unsigned i = 0; i < STATE_WORDS; i++)
            trial->varying.words[i] |= after.words[i] ^ first->words[i];
        for (unsigned condition = 0; condition < 16; condition += 2)
            trial->conditions_seen[condition_holds(after.words[ARCH_FLAGS_CELL], condition)] |= 1U << condition;
    }
    return true;
}

static void report(const struct trial *trial, const char *problem, unsigned word)
{
    const struct arch_instruction *arch = &trial->instruction.arch;
    if (tally.has_failed[arch->decoded.mnemonic] || ++tally.failures > MOST_SHOWN)
        return;
    tally.has_failed[arch->decoded.mnemonic] = true;
    ZydisFormatter formatter;
    char text[128];
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterFormatInstruction(&formatter, &arch->decoded, arch->operands, arch->decoded.operand_count_visible,
                                    text, sizeof text, 0, NULL);
    printf("%s: %s in word %u: claimed %lx, varying %lx\n   ", text, problem, word, trial->claimed.words[word],
           trial->varying.words[word]);
    for (unsigned i = 0; i < STATE_WORDS; i++)
        if (trial->undefined.words[i])
            printf(" word %u was %lx, undefined %lx;", i, trial->values.words[i], trial->undefined.words[i]);
    printf("\n");
}

static bool is_defined(const struct trial *trial, struct operand operand)
{
    unsigned first = operand.kind == OPERAND_MEMORY ? ARCH_CELL_COUNT + POINTER_OFFSET / 8 : operand.place / 8U;
    for (unsigned i = 0; operand.kind != OPERAND_CONSTANT && i < words_in(operand.size); i++)
        if (trial->undefined.words[first + i])
            return false;
    return true;
}

static bool should_be_exact(const struct trial *trial)
{
    static rule_function *const always[] = {
        rule_copy,  rule_bitwise,  rule_sign_extend, rule_sign_fill,    rule_swap_bytes, rule_exchange,
        rule_add,   rule_widen,    rule_rearrange,   rule_lowest_one,   rule_ternary,    rule_signs_to_mask,
        rule_blend, rule_compress, rule_expand,      rule_exchange_add,
    };
    const struct step_plan *plan = trial->plan;
    rule_function *rule = plan->rule;
    struct operand last = plan->inputs[plan->input_count ? plan->input_count - 1 : 0];
    if (!trial->bit_count || !is_defined(trial, plan->masking.mask) ||
        trial->instruction.arch.decoded.meta.category == ZYDIS_CATEGORY_STRINGOP)
        return false;
    if (trial->repeats_register)
        return plan->same_inputs && rule_table[trial->instruction.arch.decoded.mnemonic].traits & SAME_IS_CONSTANT &&
               !plan->flags_read;
    for (size_t i = 0; i < COUNT_OF(always); i++)
        if (rule == always[i])
            return true;
    if (rule == rule_lanes && plan->variant <= LANE_SUBTRACT)
        return true;
    if (rule == rule_lanes && (plan->variant & 0xff) >= LANE_SHIFT_LEFT && (plan->variant & 0xff) <= LANE_ROTATE_RIGHT)
        return is_defined(trial, last);
    if (rule == rule_shift || rule == rule_test_bit || rule == rule_bit_field)
        return is_defined(trial, last) && (plan->lane_bits > 16 || plan->variant < SHIFT_LEFT_DOUBLE);
    return (rule == rule_permute && is_defined(trial, plan->inputs[0])) || rule == rule_set ||
           (rule == rule_select && plan->outputs[0].size <= 8) ||
           (rule == rule_compare && !(plan->variant & COMPARE_FLOATS));
}

// The bits of a word whose values the architecture specifies.
static uint64_t specified_bits(const struct trial *trial, unsigned word)
{
    const ZydisDecodedInstruction *decoded = &trial->instruction.arch.decoded;
    if (word == ARCH_FLAGS_CELL)
        return FLAG_ALL & ~(decoded->cpu_flags ? decoded->cpu_flags->undefined : 0);
    if (word == X87_STATUS_CELL)
        return rule_table[decoded->mnemonic].traits & X87_STATUS ? 0x4500 : 0;
    return machine_has_cell(word) ? UINT64_MAX : 0;
}

static void check_conditions(struct trial *trial, struct thread *thread, const struct state *after)
{
    ZydisMnemonic mnemonic = trial->instruction.arch.decoded.mnemonic;
    thread->registers.flags = after->words[ARCH_FLAGS_CELL];
    bool all_specified = (specified_bits(trial, ARCH_FLAGS_CELL) | FLAG_HALF_CARRY) == FLAG_ALL;
    for (unsigned condition = 0; condition < 16 && all_specified; condition += 2) {
        bool varies = (trial->conditions_seen[0] & trial->conditions_seen[1]) >> condition & 1;
        bool claimed = condition_truth(thread, condition).undefined;
        bool is_exact = should_be_exact(trial) && (mnemonic == ZYDIS_MNEMONIC_CMP || mnemonic == ZYDIS_MNEMONIC_SUB) &&
                        condition != IF_PARITY;
        if (varies != claimed && (varies || is_exact))
            report(trial, varies ? "a varying condition is defined" : "a fixed condition is undefined",
                   ARCH_FLAGS_CELL);
    }
}

static void check_words(struct trial *trial)
{
    bool is_exact = should_be_exact(trial);
    tally.exact_trials += is_exact;
    for (unsigned i = 0; i < STATE_WORDS; i++) {
        uint64_t claimed = trial->claimed.words[i] & specified_bits(trial, i);
        uint64_t varying = trial->varying.words[i] & specified_bits(trial, i);
        if (varying & ~claimed)
            report(trial, "varying bits are defined", i);
        else if (is_exact && claimed != varying && i != ARCH_FLAGS_CELL && i != X87_STATUS_CELL)
            report(trial, "fixed bits are undefined", i);
    }
}

// The values that a jump's look-ahead is thought to compute. Rules that need a vector's value cannot run here.
static void check_foresight(struct trial *trial, struct thread *thread, const struct state *after)
{
    if (!plan_can_be_simulated(trial->plan) || trial->plan->rule == rule_order_floats)
        return;
    tally.simulated++;
    thread->registers.flags = trial->values.words[ARCH_FLAGS_CELL];
    registers_define(thread, thread->taint);
    plan_simulate(thread, trial->plan);
    uint64_t flags = specified_bits(trial, ARCH_FLAGS_CELL) & ~(uint64_t)FLAG_HALF_CARRY;
    if (trial->plan->rule == rule_shift)
        flags &= ~(uint64_t)(FLAG_OVERFLOW | (trial->plan->lane_bits < 32 ? FLAG_CARRY : 0));
    if ((thread->registers.flags ^ after->words[ARCH_FLAGS_CELL]) & flags)
        report(trial, "other flags were simulated", ARCH_FLAGS_CELL);
    for (unsigned gpr = 0; gpr < ARCH_GPR_COUNT; gpr++)
        if (gpr != RSP && thread->registers.gpr[gpr] != after->words[gpr])
            report(trial, "another value was simulated", gpr);
}

// Returns false if the instruction faulted.
static bool run_trial(struct trial *trial, const struct instruction_form *form, bool enumerates)
{
    static struct arena arena;
    struct state after;
    arena_clear(&arena);
    form_instantiate(form, &trial->seed, trial->bytes, &trial->instruction);
    machine_set_instruction(trial->bytes, trial->instruction.length);
    choose_values(trial);
    find_areas(trial);
    choose_undefined_bits(trial, enumerates);
    if (!machine_run(&trial->values, &after))
        return false;
    trial->plan = definedness_plan(&arena, &trial->instruction, CHECK_ALL);
    finding_count = 0;
    struct thread *thread =
        machine_step(&trial->instruction, trial->plan, &trial->values, &trial->undefined, &trial->claimed);
    struct taint_mask taint = taint_of(&trial->claimed);
    if (memcmp(&taint, &thread->taint, sizeof taint) != 0)
        report(trial, "the taint mask is wrong", 0);
    // What was reported counts as defined, although it varies.
    if (finding_count || !find_varying_bits(trial, &after))
        return true;
    tally.trials++;
    tally.has_run[form->mnemonic] = true;
    check_words(trial);
    check_conditions(trial, thread, &after);
    check_foresight(trial, thread, &after);
    return true;
}

static const struct {
    ZydisInstructionEncoding encoding;
    const char *name;
    unsigned cell_needed;
    ZydisMnemonic must_run;
} encodings[] = {
    {ZYDIS_INSTRUCTION_ENCODING_LEGACY, "legacy", FIRST_VECTOR_CELL, ZYDIS_MNEMONIC_PSHUFD},
    {ZYDIS_INSTRUCTION_ENCODING_VEX, "AVX", FIRST_VECTOR_CELL + 2, ZYDIS_MNEMONIC_VMASKMOVPS},
    {ZYDIS_INSTRUCTION_ENCODING_EVEX, "AVX-512", FIRST_MASK_CELL, ZYDIS_MNEMONIC_VPSCATTERQD},
};

START_TEST(rules_agree_with_the_processor)
{
    static struct trial trial;
    const char *seed = getenv("MPIGRIND_TEST_SEED");
    trial.seed = seed ? strtoull(seed, NULL, 0) : 1;
    if (!machine_has_cell(encodings[_i].cell_needed)) {
        test_skipped("this processor has no %s", encodings[_i].name);
        return;
    }
    form_list forms = forms_find(encodings[_i].encoding);
    for (size_t i = 0; i < forms.count; i++)
        for (unsigned count = 0, faults = 0; count < TRIALS_A_FORM && faults < 4; count++)
            faults = run_trial(&trial, &forms.items[i], count % 2) ? 0 : faults + 1;
    free(forms.items);
    unsigned mnemonics = 0;
    for (size_t i = 0; i < COUNT_OF(tally.has_run); i++)
        mnemonics += tally.has_run[i];
    printf("%s: %u trials, %u of them exact, of %u mnemonics\n", encodings[_i].name, tally.trials, tally.exact_trials,
           mnemonics);
    fflush(stdout);
    ck_assert(tally.has_run[encodings[_i].must_run]);
    ck_assert_uint_gt(tally.exact_trials, 1000);
    ck_assert(tally.simulated || encodings[_i].encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX);
    ck_assert_uint_eq(tally.failures, 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("definedness rules");
    for (int i = 0; i < (int)COUNT_OF(encodings); i++) {
        TCase *tests = tcase_create(encodings[i].name);
        if (encodings[i].encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX)
            tcase_set_tags(tests, "avx512");
        tcase_set_timeout(tests, 100);
        tcase_add_checked_fixture(tests, machine_start, NULL);
        tcase_add_loop_test(tests, rules_agree_with_the_processor, i, i + 1);
        suite_add_tcase(suite, tests);
    }
    return suite;
}
