// Looks an instruction up in the table of opcodes, and turns its operands into facts.
#include "runtime/arch/ppc64le/decode.h"

#include <string.h>

#include "runtime/arch/ppc64le/decoder/opcode.h"
#include "runtime/core/port.h"

enum {
    WORD = 4,
    PREFIX_OPCODE = 1,
    B_OPCODE = 18,
    ICBI_XO = 982,
    ISYNC_WORD = 0x4c00012c,
    ALWAYS = 20, // as a branch's BO
};

// Valgrind's marker: r0 rotated by 3, 13, 61 and 51 bits, then `or 1,1,1`.
static const uint32_t client_request[] = {0x78001800, 0x78006800, 0x7800e802, 0x78009802, 0x7c210b78};

// ---- The rows that can match a word, by its primary opcode and five bits that most extended opcodes have.

#define BUCKET_BITS 0xfc00003eU
enum { MINORS = 32, BUCKETS = 64 * MINORS };

struct candidate {
    const struct opcode *opcode;
    uint16_t next; // or 0
};

static VECTOR(struct candidate) candidates;
static uint16_t buckets[BUCKETS];

static uint32_t mask_of(const struct opcode *opcode)
{
    return opcode->pattern >> 32;
}

static unsigned bucket_of(uint32_t word)
{
    return (word >> 26) * MINORS + bits_of(word, 1, 5);
}

static void add_to_buckets(const struct opcode *opcode)
{
    uint32_t free_bits = BUCKET_BITS & ~mask_of(opcode);
    uint32_t choice = 0;
    do {
        uint16_t *bucket = &buckets[bucket_of((uint32_t)opcode->pattern | choice)];
        *VECTOR_PUSH(&candidates) = (struct candidate){opcode, *bucket};
        *bucket = candidates.count - 1;
        choice = (choice - free_bits) & free_bits;
    } while (choice);
}

const struct opcode *const opcode_tables[] = {vmx_opcodes, vsx_opcodes, floating_point_opcodes, storage_opcodes,
                                              fixed_point_opcodes};

// Later rows go in first, so that earlier ones, and the commonest instructions, end up at the front.
__attribute__((constructor)) static void fill_buckets(void)
{
    *VECTOR_PUSH(&candidates) = (struct candidate){0};
    for (size_t i = 0; i < OPCODE_TABLE_COUNT; i++) {
        size_t count = 0;
        while (opcode_tables[i][count].name)
            count++;
        while (count--)
            add_to_buckets(&opcode_tables[i][count]);
    }
}

static enum prefix_form form_of(uint32_t prefix)
{
    enum { MMIRR_SUBTYPE = 9 };
    static const uint8_t by_type[] = {PREFIX_8LS, PREFIX_8RR, PREFIX_MLS, PREFIX_MRR};
    enum prefix_form form = prefix ? by_type[bits_of(prefix, 24, 2)] : NO_PREFIX;
    return form == PREFIX_MRR && bits_of(prefix, 20, 4) == MMIRR_SUBTYPE ? PREFIX_MMIRR : form;
}

static const struct opcode *find_opcode(uint32_t prefix, uint32_t word)
{
    enum prefix_form form = form_of(prefix);
    for (unsigned i = buckets[bucket_of(word)]; i; i = candidates.items[i].next) {
        const struct opcode *opcode = candidates.items[i].opcode;
        if ((word & mask_of(opcode)) == (uint32_t)opcode->pattern && opcode->prefix == form)
            return opcode->operation == OP_INVALID ? NULL : opcode;
    }
    return NULL;
}

// ---- Facts.

static void note_gpr(struct instruction *instruction, unsigned gpr, bool is_read, bool is_written)
{
    if (gpr == NO_GPR)
        return;
    instruction->gprs_used |= 1U << gpr;
    instruction->gprs_written |= (uint32_t)is_written << gpr;
    instruction->arch.gprs_read |= (uint32_t)is_read << gpr;
}

static void note_flags(struct instruction *instruction, uint32_t groups, struct decoded_operand operand)
{
    instruction->flags_read |= operand.is_read ? groups : 0;
    instruction->arch.flags_changed |= operand.is_written ? groups : 0;
    instruction->flags_written |= operand.is_written && operand.location != IN_CR_BIT ? groups : 0;
}

static struct effective_address address_in(const struct instruction *instruction, enum field field)
{
    const struct arch_instruction *arch = &instruction->arch;
    unsigned base = bits_of(arch->word, 16, 5);
    struct effective_address address = {
        .base = base ? base : NO_GPR,
        .index = NO_GPR,
        .alignment = field == AT_X_ALIGNED ? arch->opcode->size : 1,
        .updates = field == AT_D_UPDATE || field == AT_DS_UPDATE || field == AT_X_UPDATE,
    };
    if (field == AT_D || field == AT_D_UPDATE)
        address.displacement = (int16_t)arch->word;
    else if (field == AT_DS || field == AT_DS_UPDATE)
        address.displacement = (int16_t)(arch->word & ~3U);
    else if (field == AT_DQ)
        address.displacement = (int16_t)(arch->word & ~15U);
    else if (field == AT_D34)
        address.displacement = immediate_34(arch) + (int64_t)(is_pc_relative(arch) ? instruction->address : 0);
    else if (field != AT_RA && field != AT_RA_BY_LENGTH)
        address.index = bits_of(arch->word, 11, 5);
    return address;
}

static void note_memory(struct instruction *instruction, struct decoded_operand operand, unsigned index)
{
    struct arch_instruction *arch = &instruction->arch;
    arch->address = address_in(instruction, operand.field);
    note_gpr(instruction, arch->address.base, true, arch->address.updates);
    note_gpr(instruction, arch->address.index, true, false);
    if (operand.field == AT_X_UNACCESSED) {
        arch->traits |= bits_of(arch->word, 1, 10) == ICBI_XO ? IS_ICBI : 0;
        return;
    }
    if (operand.field == AT_X_RESERVED)
        arch->traits |= operand.is_written ? IS_STORE_CONDITIONAL : IS_LOAD_RESERVE;
    instruction->accesses[instruction->access_count++] = (struct access){
        .size = operand.field == AT_X_VECTOR ? 16 : arch->opcode->size,
        .kind = (operand.is_read ? ACCESS_READ : 0) | (operand.is_written ? ACCESS_WRITE : 0),
        .shape = operand.field == AT_RA_BY_LENGTH ? SHAPE_IRREGULAR : SHAPE_PLAIN,
        .operand = index,
    };
}

static bool copies_summary_overflow(const struct opcode *opcode, enum field field)
{
    return field == CR0 || field == CR0_IF_RC || field == OV_IF_OE ||
           (field == BF && (opcode->operation == OP_COMPARE || opcode->operation == OP_COMPARE_SIGNED));
}

static void note_operand(struct instruction *instruction, struct decoded_operand operand, unsigned index)
{
    struct arch_instruction *arch = &instruction->arch;
    uint64_t vsrs = ((1ULL << operand.count) - 1) << operand.number;
    switch ((enum location)operand.location) {
    case IN_GPR:
        note_gpr(instruction, operand.number, operand.is_read, operand.is_written);
        break;
    case IN_VSR:
        arch->vsrs_read |= operand.is_read ? vsrs : 0;
        arch->vsrs_written |= operand.is_written ? vsrs : 0;
        break;
    case IN_CR_FIELD:
        note_flags(instruction, 1U << operand.number, operand);
        break;
    case IN_CR_BIT:
        note_flags(instruction, 1U << operand.number / 4, operand);
        break;
    case IN_CR:
    case IN_XER:
        note_flags(instruction, operand.value, operand);
        break;
    case IN_BRANCH_REGISTER:
        arch->branch_registers_read |= operand.is_read ? operand.number : 0;
        arch->branch_registers_written |= operand.is_written ? operand.number : 0;
        break;
    case IN_MEMORY:
        note_memory(instruction, operand, index);
        break;
    case IN_CONSTANT:
    case IN_NOTHING:
        break;
    }
    if (copies_summary_overflow(arch->opcode, operand.field))
        instruction->flags_read |= FLAGS_SUMMARY_OVERFLOW;
    if (operand.field == OV_IF_OE)
        arch->flags_changed |= FLAGS_SUMMARY_OVERFLOW;
    if ((operand.field == AT_D34 || operand.field == SI34) && is_pc_relative(arch))
        arch->traits |= IS_PC_RELATIVE;
    if (operand.field == PC_PLUS_DX)
        arch->traits |= IS_ADDPCIS;
    if (operand.field == PC_PLUS_DX || operand.field == SI34)
        arch->address.displacement = (int64_t)operand.value;
}

static enum flow flow_of_branch(const struct instruction *instruction)
{
    const struct branch_fields *branch = &instruction->arch.branch;
    if (branch->through)
        return branch->links ? FLOW_INDIRECT_CALL : branch->through == BRANCH_LR ? FLOW_RETURN : FLOW_INDIRECT_JUMP;
    if (branch->links && instruction->target != instruction->address + WORD)
        return FLOW_CALL;
    return is_conditional(instruction) ? FLOW_BRANCH : FLOW_JUMP;
}

static void note_branch(struct instruction *instruction)
{
    struct arch_instruction *arch = &instruction->arch;
    bool is_long = arch->word >> 26 == B_OPCODE;
    unsigned bo = is_long ? ALWAYS : bits_of(arch->word, 21, 5);
    arch->branch = (struct branch_fields){
        .bo = bo,
        .bi = is_long ? 0 : bits_of(arch->word, 16, 5),
        .through = arch->branch_registers_read,
        .tests_bit = !(bo & 0x10),
        .wants_set = bo & 0x8,
        .counts_down = !(bo & 0x4),
        .wants_zero = bo & 0x2,
        .links = arch->word & 1,
    };
    if (!arch->branch.through) {
        bool is_absolute = arch->word & 2;
        instruction->target =
            (is_absolute ? 0 : instruction->address) + signed_bits_of(arch->word & ~3U, is_long ? 26 : 16);
    }
    unsigned counter = arch->branch.counts_down ? BRANCH_CTR : 0;
    arch->branch_registers_read |= counter;
    arch->branch_registers_written = counter | (arch->branch.links ? BRANCH_LR : 0);
    instruction->flags_read = arch->branch.tests_bit ? 1U << arch->branch.bi / 4 : 0;
    instruction->flow = flow_of_branch(instruction);
}

static void note_stack_effect(struct instruction *instruction)
{
    const struct arch_instruction *arch = &instruction->arch;
    const struct effective_address *address = &arch->address;
    struct decoded_operand first = operand_of(instruction, 1);
    struct decoded_operand second = operand_of(instruction, 2);
    bool is_move = arch->opcode->operation == OP_OR && second.location == IN_GPR && first.number == second.number;
    bool adds_constant = arch->opcode->operation == OP_ADD && arch->gprs_read == 1U << R1 &&
                         second.location == IN_CONSTANT && !instruction->flags_read &&
                         (int32_t)second.value == (int64_t)second.value;
    if (address->updates && address->base == R1 && address->index == NO_GPR) {
        instruction->stack_effect = STACK_PUSH_POP;
        instruction->stack_change = (int32_t)address->displacement;
    } else if (adds_constant) {
        instruction->stack_effect = STACK_CONSTANT;
        instruction->stack_change = (int32_t)second.value;
    } else if (arch->gprs_read == 1U << R1 && is_move) { // a hint of the thread's priority
        instruction->stack_effect = STACK_UNCHANGED;
    } else {
        // The frame pointer and the back chain restore the same stack.
        bool is_foreign = !(arch->gprs_read & (1U << R1 | 1U << R31));
        instruction->stack_effect =
            is_foreign && (is_move || instruction->access_count) ? STACK_LOADED : STACK_COMPUTED;
    }
}

// Of the forms that the ISA calls invalid, those whose facts would make no sense.
static bool is_invalid_form(const struct instruction *instruction)
{
    const struct arch_instruction *arch = &instruction->arch;
    bool has_gpr_pair =
        instruction->access_count && (arch->opcode->operation == OP_SPLIT || arch->opcode->operation == OP_JOIN);
    return (arch->address.updates && arch->address.base == NO_GPR) || (has_gpr_pair && bits_of(arch->word, 21, 1)) ||
           (arch->traits & IS_PC_RELATIVE && bits_of(arch->word, 16, 5)) ||
           (arch->branch.through == BRANCH_CTR && arch->branch.counts_down);
}

static uint32_t word_at(const uint8_t *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

enum decode_result decode_instruction(uint64_t address, const uint8_t *bytes, size_t available,
                                      struct instruction *instruction)
{
    enum { NOP = 0x60000000, PNOP = 0x07000000 };
    *instruction = (struct instruction){.address = address, .length = WORD};
    struct arch_instruction *arch = &instruction->arch;
    arch->address = (struct effective_address){.base = NO_GPR, .index = NO_GPR, .alignment = 1};
    if (available < WORD)
        return DECODE_TRUNCATED;
    arch->word = word_at(bytes);
    if (arch->word == client_request[0] && available >= sizeof client_request &&
        memcmp(bytes, client_request, sizeof client_request) == 0) {
        instruction->length = sizeof client_request;
        instruction->flow = FLOW_CLIENT_REQUEST;
        arch->word = NOP;
        arch->opcode = find_opcode(PNOP, NOP);
        return DECODE_OK;
    }
    if (arch->word >> 26 == PREFIX_OPCODE) {
        instruction->length = 2 * WORD;
        if (available < instruction->length)
            return DECODE_TRUNCATED;
        arch->prefix = arch->word;
        arch->word = word_at(bytes + WORD);
    }
    arch->opcode = find_opcode(arch->prefix, arch->word);
    if (!arch->opcode)
        return DECODE_INVALID;

    for (unsigned i = 0; i < MOST_OPERANDS && arch->opcode->operands[i]; i++)
        note_operand(instruction, operand_of(instruction, i), i);
    if (arch->opcode->operation == OP_BRANCH) {
        note_branch(instruction);
    } else if (arch->opcode->operation == OP_SYSTEM_CALL) {
        instruction->flow = FLOW_SYSCALL;
        instruction->flags_read = instruction->flags_written = 0;
        arch->traits |= arch->word & 2 ? 0 : IS_SCV;
    }
    arch->traits |= (arch->opcode->operation == OP_TRAP ? IS_TRAP : 0) | (arch->word == ISYNC_WORD ? IS_ISYNC : 0);
    if (instruction->gprs_written & 1U << R1)
        note_stack_effect(instruction);
    return is_invalid_form(instruction) ? DECODE_INVALID : DECODE_OK;
}

const char *mnemonic_of(const struct instruction *instruction)
{
    return instruction->arch.opcode->name;
}
