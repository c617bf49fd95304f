// The decoder's facts and the definedness rules against brute force. Each row of the table is run many times with only
// its undefined bits varied. A bit that varies must be called undefined; and for the exact rules, with every
// combination tried, one that does not vary must be called defined.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "runtime/arch/ppc64le/decode.h"
#include "runtime/core/port.h"
#include "runtime/services/shadow/shadow.h"
#include "runtime/tools/definedness/branch.h"
#include "runtime/tools/definedness/ppc64le/power_rules.h"
#include "tests/definedness/stand_ins.h"
#include "tests/ppc64le/machine.h"
#include "tests/unit/unit.h"

enum { TRIALS_A_ROW = 16, INTEGER_TRIALS = 160, SAMPLED_RUNS = 6, MOST_ENUMERATED_BITS = 3, POINTER_OFFSET = 256 };
enum { MAPPING_SIZE = 65536, FIELD_MASK = 0x01010101 };

// Cells that an instruction's operands cover.
struct state_area {
    unsigned first, count;
};

struct trial {
    uint64_t seed;
    struct instruction instruction;
    const struct step_plan *plan;
    struct state_area areas[MOST_OPERANDS + CR_FIELDS];
    unsigned area_count;
    bool repeats_register;
    struct state values, undefined, claimed, varying;
    struct state specified;                         // the bits whose values the ISA gives and the rules follow
    unsigned bits[MOST_ENUMERATED_BITS], bit_count; // if every combination is tried
};

static struct {
    unsigned trials, exact_trials, simulated, failures;
    const struct opcode *last_failure;
} tally;

static struct thread thread;

static uint64_t below(struct trial *trial, uint64_t limit)
{
    return test_random(&trial->seed) % limit;
}

// ---- Between a state and the machine.

static uint64_t bits_in_cell(unsigned cell)
{
    if (cell == ARCH_STACK_POINTER || cell == R13)
        return 0;
    return cell == ARCH_FLAGS_CELL ? FLAG_ALL : cell >= FIRST_CR_CELL && cell < LR_CELL ? FIELD_MASK : UINT64_MAX;
}

static void load(const struct state *state, struct machine *machine)
{
    const uint64_t *words = state->words;
    memcpy(machine->gpr, words, sizeof machine->gpr);
    __asm__("mr %0, 13" : "=r"(machine->gpr[R13]));
    machine->cr = 0;
    for (unsigned bit = 0; bit < 32; bit++)
        machine->cr |= (words[FIRST_CR_CELL + bit / 4] >> bit % 4 * 8 & 1) << (31 - bit);
    machine->xer = words[ARCH_FLAGS_CELL];
    machine->lr = words[LR_CELL];
    machine->ctr = words[CTR_CELL];
    for (unsigned vsr = 0; vsr < VSR_COUNT; vsr++) {
        machine->vsr[vsr][0] = words[cell_of_vsr(vsr) + 1];
        machine->vsr[vsr][1] = words[cell_of_vsr(vsr)];
    }
    memcpy((void *)MEMORY_ADDRESS, &words[ARCH_CELL_COUNT], MEMORY_SIZE);
}

static void store(const struct machine *machine, struct state *state)
{
    uint64_t *words = state->words;
    memcpy(words, machine->gpr, sizeof machine->gpr);
    memset(&words[FIRST_CR_CELL], 0, CR_FIELDS * sizeof *words);
    for (unsigned bit = 0; bit < 32; bit++)
        words[FIRST_CR_CELL + bit / 4] |= (machine->cr >> (31 - bit) & 1) << bit % 4 * 8;
    words[ARCH_FLAGS_CELL] = machine->xer;
    words[LR_CELL] = machine->lr;
    words[CTR_CELL] = machine->ctr;
    for (unsigned vsr = 0; vsr < VSR_COUNT; vsr++) {
        words[cell_of_vsr(vsr) + 1] = machine->vsr[vsr][0];
        words[cell_of_vsr(vsr)] = machine->vsr[vsr][1];
    }
    memcpy(&words[ARCH_CELL_COUNT], (const void *)MEMORY_ADDRESS, MEMORY_SIZE);
}

// Returns the signal that the instruction raised, or 0.
static int run(const struct state *before, struct state *after)
{
    struct machine machine;
    load(before, &machine);
    int raised = machine_run(&machine);
    store(&machine, after);
    return raised;
}

// Calls a lean function with the trial's values live, and its undefined bits in the shadow.
static void call_lean(struct trial *trial, const void *function, const struct state *undefined)
{
    struct machine machine;
    load(&trial->values, &machine);
    memcpy(thread.registers.gpr, machine.gpr, sizeof machine.gpr);
    thread.registers.cr = machine.cr, thread.registers.xer = machine.xer;
    thread.registers.lr = machine.lr, thread.registers.ctr = machine.ctr;
    thread.taint = taint_of(undefined);
    memcpy(register_shadow_of(&thread)->cells, undefined->words, sizeof register_shadow_of(&thread)->cells);
    shadow_store(MEMORY_ADDRESS, MEMORY_SIZE, (const uint8_t *)&undefined->words[ARCH_CELL_COUNT], 0);
    machine.gpr[R3] = (uint64_t)&thread;
    machine.gpr[R4] = (uint64_t)trial->plan;
    machine.gpr[R12] = (uint64_t)function;
    if (function != definedness_step || needs_step(&thread, &trial->instruction))
        run_natively(&machine, function);
}

// ---- A trial's values and undefined bits.

static void add_area(struct trial *trial, unsigned first, unsigned count)
{
    for (unsigned i = 0; i < trial->area_count; i++)
        trial->repeats_register |=
            trial->areas[i].first < first + count && first < trial->areas[i].first + trial->areas[i].count;
    trial->areas[trial->area_count++] = (struct state_area){first, count};
}

// Returns false if its address cannot be made to point at the memory.
static bool aim_at_memory(struct trial *trial)
{
    const struct instruction *instruction = &trial->instruction;
    const struct effective_address *address = &instruction->arch.address;
    unsigned size = instruction->accesses[0].size;
    bool must_align = has_trait(instruction, IS_LOAD_RESERVE | IS_STORE_CONDITIONAL) ||
                      instruction->arch.opcode->operation == OP_OTHER;
    uint64_t offset = POINTER_OFFSET + (must_align ? 0 : below(trial, 32));
    uint64_t rest = MEMORY_ADDRESS + offset - address->displacement;
    if (address->base == address->index)
        return false;
    if (address->index != NO_GPR)
        rest -= trial->values.words[address->index] = address->base == NO_GPR ? rest : below(trial, 64);
    if (address->base != NO_GPR)
        trial->values.words[address->base] = rest;
    add_area(trial, ARCH_CELL_COUNT + align_down(offset, address->alignment) / 8, words_in(size) + 1);
    return true;
}

// The ISA leaves the result unspecified for some counts and indexes. Returns false if the instruction has such a one.
static bool keep_in_range(struct trial *trial, struct decoded_operand last)
{
    const struct opcode *opcode = trial->instruction.arch.opcode;
    enum operation operation = opcode->operation;
    bool is_pair = operation == OP_EXTRACT_PAIR_LEFT || operation == OP_EXTRACT_PAIR_RIGHT;
    uint64_t *words = trial->values.words;
    if (operation >= OP_EXTRACT_LEFT && operation <= OP_INSERT_RIGHT) {
        unsigned highest = (is_pair ? 2 : 1) * VSR_SIZE - opcode->size;
        if (last.location == IN_CONSTANT)
            return last.value <= highest;
        words[last.number] = below(trial, highest + 1);
    } else if (operation == OP_LEFT_BY_BITS || operation == OP_RIGHT_BY_BITS) {
        words[cell_of_vsr(last.number)] = words[cell_of_vsr(last.number) + 1] =
            UINT64_MAX / UINT8_MAX * below(trial, 256);
    } else if (operation == OP_COPY_BY_LENGTH || operation == OP_COPY_BY_LENGTH_LEFT) {
        words[last.number] = below(trial, 20) << 56;
        return last.number != trial->instruction.arch.address.base;
    }
    return operation != OP_SPLAT || last.value < VSR_SIZE / opcode->size;
}

static void note_operand(struct trial *trial, struct decoded_operand operand)
{
    const struct opcode *opcode = trial->instruction.arch.opcode;
    uint64_t *specified = trial->specified.words;
    // These may keep their old result if an operand is out of range, so that is left defined.
    if (operand.is_written && (strncmp(opcode->name, "bcd", 3) == 0 || strcmp(opcode->name, "vgnb") == 0)) {
        return;
    }
    if (has_trait(&trial->instruction, IS_STORE_CONDITIONAL)) // there is no reservation
        memset(&specified[ARCH_CELL_COUNT], 0, MEMORY_SIZE);
    switch (operand.location) {
    case IN_GPR:
        add_area(trial, operand.number, 1);
        break;
    case IN_VSR:
        add_area(trial, cell_of_vsr(operand.number + operand.count - 1), 2U * operand.count);
        for (unsigned i = 0; operand.is_written && i < operand.count; i++) {
            if (operand.is_scalar || opcode->operation == OP_COPY_ELEMENT)
                specified[cell_of_vsr(operand.number + i)] = 0;
            if (opcode->operation == OP_COPY_ELEMENT) {
                const struct effective_address *address = &trial->instruction.arch.address;
                unsigned offset = (trial->values.words[address->index] +
                                   (address->base == NO_GPR ? 0 : trial->values.words[address->base])) %
                                  VSR_SIZE;
                quadword_put(&specified[cell_of_vsr(operand.number)], (quadword)ones(opcode->size * 8)
                                                                          << align_down(offset, opcode->size) * 8);
            }
        }
        break;
    case IN_CR_FIELD:
    case IN_CR_BIT:
        add_area(trial, FIRST_CR_CELL + operand.number / (operand.location == IN_CR_BIT ? CR_FIELD_BITS : 1), 1);
        if (operand.field == CR1_IF_RC || has_trait(&trial->instruction, IS_STORE_CONDITIONAL))
            specified[FIRST_CR_CELL + operand.number] = 0;
        break;
    case IN_CR:
        add_area(trial, FIRST_CR_CELL, CR_FIELDS);
        break;
    case IN_XER:
        add_area(trial, ARCH_FLAGS_CELL, 1);
        break;
    case IN_BRANCH_REGISTER:
        add_area(trial, operand.number == BRANCH_LR ? LR_CELL : CTR_CELL, 1);
        break;
    default:
        break;
    }
}

// Returns false if the instruction is no good for a trial.
static bool choose_values(struct trial *trial)
{
    const struct instruction *instruction = &trial->instruction;
    uint64_t common = random_value(&trial->seed, 0);
    for (unsigned i = 0; i < STATE_WORDS; i++) {
        trial->specified.words[i] = bits_in_cell(i);
        trial->values.words[i] = random_value(&trial->seed, common) & bits_in_cell(i);
    }
    trial->area_count = 0;
    trial->repeats_register = false;
    if (instruction->gprs_used & 1U << R13 ||
        ((instruction->access_count || instruction->arch.address.index != NO_GPR) && !aim_at_memory(trial)))
        return false;
    struct decoded_operand last = {0};
    for (unsigned i = 0; i < MOST_OPERANDS && instruction->arch.opcode->operands[i]; i++)
        note_operand(trial, last = operand_of(instruction, i));
    if (strcmp(mnemonic_of(instruction), "mfocrf") == 0 || strcmp(mnemonic_of(instruction), "mtocrf") == 0)
        return count_ones(bits_of(instruction->arch.word, 12, 8)) == 1;
    return keep_in_range(trial, last);
}

static bool make_undefined(struct trial *trial, unsigned bit)
{
    bool is_new =
        bit / 64 < STATE_WORDS && bits_in_cell(bit / 64) >> bit % 64 & 1 && !lane_get(trial->undefined.words, bit, 1);
    if (is_new)
        lane_put(trial->undefined.words, bit, 1, 1);
    return is_new;
}

static void choose_undefined_bits(struct trial *trial, bool enumerates)
{
    memset(&trial->undefined, 0, sizeof trial->undefined);
    trial->bit_count = 0;
    for (unsigned count = 1 + below(trial, MOST_ENUMERATED_BITS); trial->area_count && count; count--) {
        struct state_area area = trial->areas[below(trial, trial->area_count)];
        unsigned width = enumerates ? 1 : min_u64(1U << below(trial, 9), area.count * 64UL);
        unsigned start;
        do {
            start = area.first * 64 + below(trial, area.count * 64 / width) * width;
            if (enumerates && below(trial, 3) == 0) // a sign, or a low bit
                start = below(trial, 2) ? start | ones(3 + below(trial, 4)) : start & ~0x38U;
        } while (enumerates && start / 64 >= ARCH_FLAGS_CELL && !(bits_in_cell(start / 64) >> start % 64 & 1));
        for (unsigned bit = start; width--; bit++)
            if (make_undefined(trial, bit) && enumerates)
                trial->bits[trial->bit_count++] = bit;
    }
    // Whatever the decoder says that the instruction leaves alone must not matter.
    struct taint_mask touched = definedness_touched(&trial->instruction);
    if (!enumerates && below(trial, 2))
        for (unsigned cell = 0; cell < ARCH_CELL_COUNT; cell++)
            if (!(touched.words[arch_part_of(cell).bit / 32] >> arch_part_of(cell).bit % 32 & 1) &&
                (cell >= ARCH_GPR_COUNT || !(trial->instruction.gprs_used >> cell & 1)))
                trial->undefined.words[cell] = bits_in_cell(cell);
}

// Returns the signals that the runs raised, a bit each, with bit 0 for none.
static uint32_t find_varying_bits(struct trial *trial)
{
    struct state first = {0}, before, after;
    uint32_t signals = 0;
    memset(&trial->varying, 0, sizeof trial->varying);
    for (unsigned round = 0; round < (trial->bit_count ? 1U << trial->bit_count : SAMPLED_RUNS); round++) {
        before = trial->values;
        for (unsigned i = 0; i < trial->bit_count; i++)
            before.words[trial->bits[i] / 64] ^= (uint64_t)(round >> i & 1) << trial->bits[i] % 64;
        for (unsigned i = 0; !trial->bit_count && round && i < STATE_WORDS; i++)
            if (trial->undefined.words[i])
                before.words[i] ^= trial->undefined.words[i] &
                                   (round > 2 ? test_random(&trial->seed) : before.words[i] ^ (1 - (uint64_t)round));
        signals |= 1U << run(&before, round ? &after : &first);
        for (unsigned i = 0; round && i < STATE_WORDS; i++)
            trial->varying.words[i] |= after.words[i] ^ first.words[i];
    }
    return signals;
}

// ---- Checks.

static void report(const struct trial *trial, const char *problem, unsigned word)
{
    const struct arch_instruction *arch = &trial->instruction.arch;
    if (tally.last_failure == arch->opcode)
        return;
    tally.last_failure = arch->opcode;
    tally.failures++;
    printf("%s (%08x %08x): %s in word %u: claimed %lx, varying %lx\n   ", arch->opcode->name, arch->prefix, arch->word,
           problem, word, trial->claimed.words[word], trial->varying.words[word]);
    for (unsigned i = 0; i < trial->area_count; i++)
        for (unsigned cell = trial->areas[i].first; cell < trial->areas[i].first + min_u64(trial->areas[i].count, 4);
             cell++)
            printf(" word %u was %lx, undefined %lx;", cell, trial->values.words[cell], trial->undefined.words[cell]);
    printf("\n");
}

static bool is_defined(const struct trial *trial, unsigned input)
{
    struct operand operand = trial->plan->inputs[input];
    for (unsigned i = 0; operand.kind != OPERAND_CONSTANT && i < words_in(operand.size); i++)
        if (trial->undefined.words[operand.place / 8 + i])
            return false;
    return true;
}

static bool is_between(enum operation operation, enum operation first, enum operation last)
{
    return operation >= first && operation <= last;
}

static bool should_be_exact(const struct trial *trial)
{
    const struct step_plan *plan = trial->plan;
    enum operation operation = trial->instruction.arch.opcode->operation;
    if (!trial->bit_count || trial->repeats_register || plan->flags_written & FLAG_OVERFLOW ||
        has_trait(&trial->instruction, IS_STORE_CONDITIONAL))
        return false;
    if (is_between(operation, OP_SHIFT_LEFT, OP_ROTATE) ||
        is_between(operation, OP_LANES_SHIFT_LEFT, OP_LANES_ROTATE) ||
        is_between(operation, OP_DEPOSIT_BITS, OP_EXTRACT_BITS) || operation == OP_LANES_PICK_BITS)
        return is_defined(trial, 1);
    if (is_between(operation, OP_PERMUTE, OP_PERMUTE_EXTENDED) || operation == OP_PICK_BITS)
        return is_defined(trial, 0);
    if (plan->rule == rule_move)
        return !plan->variant || is_defined(trial, plan->input_count - 1);
    return plan->rule == rule_rearrange || is_between(operation, OP_COPY, OP_COPY_SIGNED) ||
           is_between(operation, OP_SPLIT, OP_SUBTRACT_FROM) || is_between(operation, OP_PARITY, OP_EQUAL_BYTES) ||
           is_between(operation, OP_SET_BY_FIELD, OP_COMPARE_SIGNED) || operation == OP_SELECT ||
           is_between(operation, OP_LANES_ADD, OP_LANES_SUBTRACT) ||
           is_between(operation, OP_LANES_EQUAL, OP_LANES_GREATER_SIGNED) ||
           is_between(operation, OP_SELECT_BITS, OP_BLEND) || operation == OP_PACK ||
           is_between(operation, OP_UNPACK_HIGH, OP_MASK_TO_LANES) || operation == OP_TEST_LOW_BITS;
}

static void check_words(struct trial *trial)
{
    const struct step_plan *plan = trial->plan;
    bool is_exact = should_be_exact(trial);
    tally.exact_trials += is_exact;
    for (unsigned i = 0; i < STATE_WORDS; i++) {
        uint64_t claimed = trial->claimed.words[i] & trial->specified.words[i];
        uint64_t varying = trial->varying.words[i] & trial->specified.words[i];
        // A record form looks at the result's bits as if they were independent.
        bool is_record = plan->step == step_integer && plan->output_count > 1 && i == FIRST_CR_CELL;
        if (varying & ~claimed)
            report(trial, "varying bits are defined", i);
        else if (is_exact && claimed != varying && !is_record)
            report(trial, "fixed bits are undefined", i);
    }
}

static bool may_change(const struct instruction *instruction, unsigned word)
{
    const struct arch_instruction *arch = &instruction->arch;
    if (word >= ARCH_CELL_COUNT)
        return writes_memory(instruction);
    if (word >= FIRST_VECTOR_CELL)
        return arch->vsrs_written >> vsr_of_cell(word) & 1;
    if (word >= LR_CELL)
        return arch->branch_registers_written >> (word - LR_CELL) & 1;
    if (word >= ARCH_FLAGS_CELL)
        return arch->flags_changed & (word == ARCH_FLAGS_CELL ? FLAGS_XER : 1U << (word - FIRST_CR_CELL));
    return instruction->gprs_written >> word & 1;
}

// The values that a branch's look-ahead is thought to compute.
static void check_foresight(struct trial *trial, const struct state *after)
{
    static const struct state all_defined;
    if (!plan_can_be_simulated(trial->plan))
        return;
    tally.simulated++;
    call_lean(trial, plan_simulate, &all_defined);
    struct machine machine;
    load(after, &machine);
    if (thread.registers.cr != machine.cr || (thread.registers.xer ^ machine.xer) & FLAG_ALL)
        report(trial, "other flags were simulated", ARCH_FLAGS_CELL);
    for (unsigned gpr = 0; gpr < ARCH_GPR_COUNT; gpr++)
        if ((thread.registers.gpr[gpr] ^ machine.gpr[gpr]) & bits_in_cell(gpr))
            report(trial, "another value was simulated", gpr);
}

// Returns whether the trial counts.
static bool run_trial(struct trial *trial, const struct opcode *opcode, bool enumerates)
{
    static struct arena arena;
    static uint64_t address;
    struct state after;
    uint32_t words[2];
    unsigned length = random_instruction(opcode, &trial->seed, address, words, &trial->instruction);
    if (!choose_values(trial))
        return false;
    address = machine_set_code(words, length);
    decode_instruction(address, (const uint8_t *)words, sizeof words, &trial->instruction);
    choose_undefined_bits(trial, enumerates);
    int raised = run(&trial->values, &after);
    if (raised && raised != SIGTRAP)
        return false;
    for (unsigned i = 0; i < STATE_WORDS; i++)
        if ((after.words[i] ^ trial->values.words[i]) & bits_in_cell(i) && !may_change(&trial->instruction, i))
            report(trial, "the decoder misses a change", i);

    arena_clear(&arena);
    trial->plan = definedness_plan(&arena, &trial->instruction, CHECK_ALL);
    finding_count = 0;
    call_lean(trial, definedness_step, &trial->undefined);
    memcpy(trial->claimed.words, register_shadow_of(&thread)->cells, sizeof register_shadow_of(&thread)->cells);
    shadow_load(MEMORY_ADDRESS, MEMORY_SIZE, (uint8_t *)&trial->claimed.words[ARCH_CELL_COUNT]);
    struct taint_mask taint = taint_of(&trial->claimed);
    if (memcmp(&taint, &thread.taint, sizeof taint) != 0)
        report(trial, "the taint mask is wrong", 0);
    // What was reported counts as defined, although it varies.
    if (finding_count)
        return true;
    uint32_t signals = find_varying_bits(trial);
    if (signals == (1U << SIGTRAP | 1))
        report(trial, "whether it traps varies unreported", 0);
    if (signals == 1) {
        tally.trials++;
        check_words(trial);
        check_foresight(trial, &after);
    }
    return true;
}

START_TEST(rules_agree_with_the_processor)
{
    static struct trial trial;
    const char *seed = getenv("MPIGRIND_TEST_SEED");
    trial.seed = seed ? strtoull(seed, NULL, 0) : 1;
    machine_start();
    ck_assert(mmap((void *)MEMORY_ADDRESS, MAPPING_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
              (void *)MEMORY_ADDRESS);
    shadow_memory_mapped(MEMORY_ADDRESS, MAPPING_SIZE, PROT_READ | PROT_WRITE);
    unsigned rows = 0, rows_not_run = 0;
    for (const struct opcode *opcode = opcode_tables[_i]; opcode->name; opcode++) {
        unsigned wanted = rule_table[opcode->operation].traits & SIMULATED && opcode_tables[_i] == fixed_point_opcodes
                              ? INTEGER_TRIALS
                              : TRIALS_A_ROW;
        unsigned counted = 0;
        for (unsigned tries = 0; is_plain(opcode) && counted < wanted && tries < (counted + 16) * 16; tries++)
            counted += run_trial(&trial, opcode, counted % 2);
        rows += counted != 0;
        if (counted || !is_plain(opcode))
            continue;
        test_skipped("this processor has no %s", opcode->name);
        rows_not_run += opcode->operation != OP_NO_EFFECT; // an emulator may lack a hint
    }
    printf("%u trials, %u of them exact, of %u rows\n", tally.trials, tally.exact_trials, rows);
    fflush(stdout);
    ck_assert_uint_gt(tally.trials, 1000);
    ck_assert(tally.simulated || opcode_tables[_i] != fixed_point_opcodes);
    ck_assert(!rows_not_run || !(getauxval(AT_HWCAP2) & PPC_FEATURE2_MMA));
    ck_assert_uint_eq(tally.failures, 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("definedness rules");
    TCase *tests = tcase_create("against brute force");
    tcase_set_timeout(tests, 100);
    tcase_add_loop_test(tests, rules_agree_with_the_processor, 0, OPCODE_TABLE_COUNT);
    suite_add_tcase(suite, tests);
    return suite;
}
