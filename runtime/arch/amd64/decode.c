// Turns Zydis's view of an instruction into facts, and corrects it where it does not match the hardware.
#include "runtime/arch/amd64/decode.h"

#include <string.h>

#include "runtime/arch/amd64/decode_memo.h"
#include "runtime/arch/amd64/processor.h"
#include "runtime/core/port.h"

enum {
    ARITHMETIC_FLAGS =
        ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF,
    REPEAT_PREFIXES = ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE,
};

// Valgrind's marker: %rdi rotated by 3, 13, 61 and 51 bits, then %rbx exchanged with itself.
static const uint8_t client_request[] = {0x48, 0xc1, 0xc7, 0x03, 0x48, 0xc1, 0xc7, 0x0d, 0x48, 0xc1,
                                         0xc7, 0x3d, 0x48, 0xc1, 0xc7, 0x33, 0x48, 0x87, 0xdb};

static ZydisDecoder decoder;
static uint32_t absent_components;
// Processors differ in which of the flags that the manual leaves undefined they keep.
static uint32_t kept_by_shift, kept_by_multiplication;

// The flags after the instruction, which works on %rdx, when all were set or none was.
#define FLAGS_AFTER(instruction, before)                                                                               \
    ({                                                                                                                 \
        uint32_t ax = (before) ? 0xff01 : 0;                                                                           \
        __asm__("mov $3, %%edx; add $127, %%al; sahf;" instruction "; lahf; seto %%al" : "+a"(ax) : : "rdx", "cc");    \
        ax >> 8 | (ax & 1) * ZYDIS_CPUFLAG_OF;                                                                         \
    })
#define FLAGS_KEPT_BY(instruction) (FLAGS_AFTER(instruction, false) ^ FLAGS_AFTER(instruction, true))

__attribute__((constructor)) static void make_decoder(void)
{
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    // No current processor has MPX, so its instructions run as the hints that they are encoded as.
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MPX, ZYAN_FALSE);
    kept_by_shift = FLAGS_KEPT_BY("shl $2, %%edx") | FLAGS_KEPT_BY("shr $2, %%edx") | FLAGS_KEPT_BY("sar $2, %%edx");
    kept_by_multiplication = FLAGS_KEPT_BY("imul %%edx, %%edx") | FLAGS_KEPT_BY("imul $5, %%edx, %%edx");
}

void decode_limit_to(uint32_t components)
{
    absent_components = ~components;
}

static uint32_t components_needed(const struct arch_instruction *arch)
{
    if (arch->decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY)
        return 0;
    uint32_t needed = arch->decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX ? 1U << OPMASK : 0;
    for (unsigned i = 0; i < arch->decoded.operand_count; i++) {
        if (arch->operands[i].type != ZYDIS_OPERAND_TYPE_REGISTER)
            continue;
        ZydisRegisterClass class = ZydisRegisterGetClass(arch->operands[i].reg.value);
        if (class == ZYDIS_REGCLASS_MASK)
            needed |= 1U << OPMASK;
        else if (class == ZYDIS_REGCLASS_XMM || class == ZYDIS_REGCLASS_YMM)
            needed |= 1U << AVX;
    }
    return needed;
}

static bool touches_no_memory(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
    case ZYDIS_CATEGORY_PREFETCH:
    case ZYDIS_CATEGORY_PREFETCHWT1:
    case ZYDIS_CATEGORY_CLDEMOTE:
    case ZYDIS_CATEGORY_CLFLUSHOPT:
    case ZYDIS_CATEGORY_CLWB:
        return true;
    default:
        return decoded->mnemonic == ZYDIS_MNEMONIC_CLFLUSH || decoded->meta.isa_set == ZYDIS_ISA_SET_AVX512PF_512;
    }
}

static enum access_shape shape_of(const struct arch_instruction *arch, const ZydisDecodedOperand *operand)
{
    const ZydisDecodedInstruction *decoded = &arch->decoded;
    if (operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB)
        return SHAPE_GATHER;
    if (decoded->meta.category == ZYDIS_CATEGORY_STRINGOP && (decoded->attributes & REPEAT_PREFIXES))
        return SHAPE_REPEATED;
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_VMASKMOVPS:
    case ZYDIS_MNEMONIC_VMASKMOVPD:
    case ZYDIS_MNEMONIC_VPMASKMOVD:
    case ZYDIS_MNEMONIC_VPMASKMOVQ:
    case ZYDIS_MNEMONIC_MASKMOVQ:
    case ZYDIS_MNEMONIC_MASKMOVDQU:
    case ZYDIS_MNEMONIC_VMASKMOVDQU:
        return SHAPE_MASKED;
    case ZYDIS_MNEMONIC_BT:
    case ZYDIS_MNEMONIC_BTC:
    case ZYDIS_MNEMONIC_BTR:
    case ZYDIS_MNEMONIC_BTS:
        return arch->operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER ? SHAPE_IRREGULAR : SHAPE_PLAIN;
    case ZYDIS_MNEMONIC_XLAT:
    case ZYDIS_MNEMONIC_ENTER:
        return SHAPE_IRREGULAR;
    case ZYDIS_MNEMONIC_POP: // its destination is addressed with the stack pointer already raised
        return operand->id == 0 && operand->mem.base == ZYDIS_REGISTER_RSP ? SHAPE_IRREGULAR : SHAPE_PLAIN;
    default:
        break;
    }
    if (operand->size > 512 || operand->size == 0 || decoded->meta.category == ZYDIS_CATEGORY_AMX_TILE)
        return SHAPE_IRREGULAR;
    bool masked = decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX && decoded->raw.evex.aaa != 0;
    return masked ? SHAPE_MASKED : SHAPE_PLAIN;
}

static void note_register(struct instruction *instruction, ZydisRegister reg, bool written)
{
    int gpr = gpr_of(reg);
    if (gpr < 0)
        return;
    instruction->gprs_used |= 1U << gpr;
    instruction->gprs_written |= (uint32_t)written << gpr;
}

static void note_operands(struct instruction *instruction)
{
    const struct arch_instruction *arch = &instruction->arch;
    for (unsigned i = 0; i < arch->decoded.operand_count; i++) {
        const ZydisDecodedOperand *operand = &arch->operands[i];
        bool written = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
            note_register(instruction, operand->reg.value, written);
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
            continue;
        // Zydis leaves out that cmps and scas advance their pointers.
        note_register(instruction, operand->mem.base, arch->decoded.meta.category == ZYDIS_CATEGORY_STRINGOP);
        note_register(instruction, operand->mem.index, false);
        bool is_access = operand->mem.type == ZYDIS_MEMOP_TYPE_MEM || operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB;
        if (!is_access || touches_no_memory(&arch->decoded) || instruction->access_count == 2)
            continue;
        bool read = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
        instruction->accesses[instruction->access_count++] = (struct access){
            .size = operand->size / 8,
            .kind = (read || !written ? ACCESS_READ : 0) | (written ? ACCESS_WRITE : 0),
            .shape = shape_of(arch, operand),
            .operand = i,
        };
    }
    // Reads come first, as they happen.
    if (instruction->access_count == 2 && instruction->accesses[0].kind == ACCESS_WRITE) {
        struct access write = instruction->accesses[0];
        instruction->accesses[0] = instruction->accesses[1];
        instruction->accesses[1] = write;
    }
}

static bool may_leave_flags_alone(const struct arch_instruction *arch)
{
    const ZydisDecodedInstruction *decoded = &arch->decoded;
    if (decoded->meta.category == ZYDIS_CATEGORY_SHIFT || decoded->meta.category == ZYDIS_CATEGORY_ROTATE) {
        const ZydisDecodedOperand *count = &arch->operands[decoded->operand_count_visible - 1];
        unsigned count_mask = decoded->operand_width == 64 ? 63 : 31;
        return count->type != ZYDIS_OPERAND_TYPE_IMMEDIATE || (count->imm.value.u & count_mask) == 0;
    }
    return decoded->meta.category == ZYDIS_CATEGORY_STRINGOP && (decoded->attributes & REPEAT_PREFIXES);
}

// Of the flags that the manual leaves undefined.
static uint32_t may_be_kept(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_SHL:
    case ZYDIS_MNEMONIC_SHR:
    case ZYDIS_MNEMONIC_SAR:
        return kept_by_shift;
    case ZYDIS_MNEMONIC_IMUL:
        return decoded->operand_count_visible > 1 ? kept_by_multiplication : ARITHMETIC_FLAGS;
    default:
        return decoded->meta.category == ZYDIS_CATEGORY_LOGICAL ? 0 : ARITHMETIC_FLAGS;
    }
}

static void note_flags(struct instruction *instruction)
{
    const ZydisAccessedFlags *flags = instruction->arch.decoded.cpu_flags;
    if (!flags)
        return;
    instruction->flags_read = flags->tested & ARITHMETIC_FLAGS;
    if (!may_leave_flags_alone(&instruction->arch))
        instruction->flags_written = ARITHMETIC_FLAGS & (flags->modified | flags->set_0 | flags->set_1 |
                                                         (flags->undefined & ~may_be_kept(&instruction->arch.decoded)));
}

static void note_flow(struct instruction *instruction)
{
    const struct arch_instruction *arch = &instruction->arch;
    bool direct = arch->decoded.raw.imm[0].is_relative;
    if (direct)
        instruction->target = instruction->address + instruction->length + arch->decoded.raw.imm[0].value.s;
    switch (arch->decoded.mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
        instruction->flow = direct ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
        break;
    case ZYDIS_MNEMONIC_CALL:
        instruction->flow = direct ? FLOW_CALL : FLOW_INDIRECT_CALL;
        break;
    case ZYDIS_MNEMONIC_RET:
        instruction->flow = FLOW_RETURN;
        break;
    case ZYDIS_MNEMONIC_SYSCALL:
        instruction->flow = FLOW_SYSCALL;
        break;
    case ZYDIS_MNEMONIC_CPUID:
    case ZYDIS_MNEMONIC_XBEGIN:
    case ZYDIS_MNEMONIC_WRFSBASE:
    case ZYDIS_MNEMONIC_RDGSBASE:
    case ZYDIS_MNEMONIC_WRGSBASE:
        instruction->flow = FLOW_EMULATED;
        break;
    default:
        instruction->flow = direct ? FLOW_BRANCH : FLOW_NEXT;
    }
    if (instruction->flow == FLOW_SYSCALL || instruction->flow == FLOW_EMULATED)
        instruction->flags_written = 0;
}

static void set_stack_effect(struct instruction *instruction, enum stack_effect effect, int64_t change)
{
    instruction->stack_effect = effect;
    instruction->stack_change = (int32_t)change;
}

static void note_stack_effect(struct instruction *instruction)
{
    const ZydisDecodedInstruction *decoded = &instruction->arch.decoded;
    const ZydisDecodedOperand *destination = &instruction->arch.operands[0];
    const ZydisDecodedOperand *source = &instruction->arch.operands[1];
    bool is_constant = source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_PUSHF:
    case ZYDIS_MNEMONIC_PUSHFQ:
    case ZYDIS_MNEMONIC_CALL:
        set_stack_effect(instruction, STACK_PUSH_POP, -decoded->operand_width / 8);
        break;
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_POPF:
    case ZYDIS_MNEMONIC_POPFQ:
        if (destination->type == ZYDIS_OPERAND_TYPE_REGISTER && destination->reg.value == ZYDIS_REGISTER_RSP &&
            decoded->mnemonic == ZYDIS_MNEMONIC_POP)
            set_stack_effect(instruction, STACK_LOADED, 0);
        else
            set_stack_effect(instruction, STACK_PUSH_POP, decoded->operand_width / 8);
        break;
    case ZYDIS_MNEMONIC_RET:
        set_stack_effect(instruction, STACK_PUSH_POP, 8 + (int64_t)decoded->raw.imm[0].value.u);
        break;
    case ZYDIS_MNEMONIC_ADD:
        set_stack_effect(instruction, is_constant ? STACK_CONSTANT : STACK_COMPUTED,
                         is_constant ? source->imm.value.s : 0);
        break;
    case ZYDIS_MNEMONIC_SUB:
        set_stack_effect(instruction, is_constant ? STACK_CONSTANT : STACK_COMPUTED,
                         is_constant ? -source->imm.value.s : 0);
        break;
    case ZYDIS_MNEMONIC_LEA:
        if (source->mem.base == ZYDIS_REGISTER_RSP && source->mem.index == ZYDIS_REGISTER_NONE)
            set_stack_effect(instruction, STACK_CONSTANT, source->mem.disp.value);
        else
            set_stack_effect(instruction, STACK_COMPUTED, 0);
        break;
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_XCHG: {
        // The frame pointer, and what it points to, restore the same stack.
        ZydisRegister from = source->type == ZYDIS_OPERAND_TYPE_MEMORY ? source->mem.base : source->reg.value;
        set_stack_effect(instruction, from == ZYDIS_REGISTER_RBP ? STACK_COMPUTED : STACK_LOADED, 0);
        break;
    }
    default:
        set_stack_effect(instruction, STACK_COMPUTED, 0);
    }
}

// Works out all that does not depend on the instruction's address, displacement and immediate.
static enum decode_result decode_form(const uint8_t *bytes, size_t available, struct instruction *instruction)
{
    bool uses_memo = available >= ARCH_MAX_INSTRUCTION_LENGTH;
    if (uses_memo && memo_recall(bytes, instruction))
        return DECODE_OK;
    memset(instruction, 0, offsetof(struct instruction, arch));
    struct arch_instruction *arch = &instruction->arch;
    ZydisDecoderContext context;
    ZyanStatus status = ZydisDecoderDecodeInstruction(&decoder, &context, bytes, available, &arch->decoded);
    if (ZYAN_SUCCESS(status) && arch->decoded.operand_count)
        status =
            ZydisDecoderDecodeOperands(&decoder, &context, &arch->decoded, arch->operands, arch->decoded.operand_count);
    if (!ZYAN_SUCCESS(status))
        return status == ZYDIS_STATUS_NO_MORE_DATA ? DECODE_TRUNCATED : DECODE_INVALID;
    if (arch->decoded.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
        return DECODE_INVALID;
    if (components_needed(arch) & absent_components)
        return DECODE_ABSENT;
    instruction->length = arch->decoded.length;
    note_operands(instruction);
    if (uses_memo)
        memo_remember(bytes, instruction);
    return DECODE_OK;
}

static void make_client_request(struct instruction *instruction)
{
    ZydisDecodedInstruction *decoded = &instruction->arch.decoded;
    instruction->length = sizeof client_request;
    instruction->flow = FLOW_CLIENT_REQUEST;
    instruction->gprs_used = instruction->gprs_written = 0;
    decoded->mnemonic = ZYDIS_MNEMONIC_NOP;
    decoded->meta.category = ZYDIS_CATEGORY_NOP;
    decoded->operand_count = decoded->operand_count_visible = 0;
    decoded->cpu_flags = NULL;
}

enum decode_result decode_instruction(uint64_t address, const uint8_t *bytes, size_t available,
                                      struct instruction *instruction)
{
    enum decode_result result = decode_form(bytes, available, instruction);
    if (result != DECODE_OK)
        return result;
    instruction->address = address;
    if (instruction->arch.decoded.mnemonic == ZYDIS_MNEMONIC_ROL && available >= sizeof client_request &&
        memcmp(bytes, client_request, sizeof client_request) == 0) {
        make_client_request(instruction);
        return DECODE_OK;
    }
    note_flags(instruction);
    note_flow(instruction);
    if (instruction->gprs_written & (1U << RSP))
        note_stack_effect(instruction);
    return DECODE_OK;
}
