// Copies one guest instruction, mending an operand that depends on where the instruction lies or on %gs.
//
// With memory checking, %gs holds the shadow's offset. An ordinary operand with a %gs prefix is rewritten to use the
// guest's base. Any other instruction with that prefix runs as it is, with the guest's base in %gs for that long.
#include "runtime/arch/amd64/decode.h"
#include "runtime/arch/amd64/emit_block.h"
#include "runtime/core/space.h"

enum { IGNORED_SEGMENT = 0x3e, REGISTER_OPERAND = 3 };

static uint8_t *emit_guest_bytes(struct emitter *emitter)
{
    const struct instruction *instruction = emitter->instruction;
    uint8_t *copy = emitter->code->at;
    emit_bytes(emitter->code, guest_bytes(emitter), instruction->length);
    return copy;
}

static int relative_operand(const struct instruction *instruction)
{
    const ZydisDecodedInstruction *decoded = &instruction->arch.decoded;
    if (!(decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM) || decoded->raw.modrm.mod != 0 || decoded->raw.modrm.rm != RBP)
        return -1;
    for (int i = 0; i < decoded->operand_count; i++)
        if (instruction->arch.operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
            instruction->arch.operands[i].visibility != ZYDIS_OPERAND_VISIBILITY_HIDDEN)
            return i;
    return -1;
}

// Turns the copy's operand, which ends in four bytes of displacement, into [base], for a base below %r8.
static void rebase_operand(const ZydisDecodedInstruction *decoded, uint8_t *copy, int base)
{
    const uint8_t not_b = 0x20;
    copy[decoded->raw.modrm.offset] = 0x80 | decoded->raw.modrm.reg << 3 | base;
    memset(copy + decoded->raw.modrm.offset + 1, 0, 4);
    if (decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX)
        copy[decoded->raw.evex.offset + 1] |= not_b;
    else if (decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_XOP)
        copy[decoded->raw.xop.offset + 1] |= not_b;
    else if (decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX && decoded->raw.vex.size == 3)
        copy[decoded->raw.vex.offset + 1] |= not_b;
    else if (decoded->attributes & ZYDIS_ATTRIB_HAS_REX)
        copy[decoded->raw.rex.offset] &= ~1;
}

static int borrowable_register(const struct instruction *instruction)
{
    const uint32_t candidates = 1U << RAX | 1U << RCX | 1U << RDX | 1U << RBX | 1U << RBP | 1U << RSI | 1U << RDI;
    return __builtin_ctz(candidates & ~instruction->gprs_used);
}

static void emit_far_copy(struct emitter *emitter, uint64_t address)
{
    const struct instruction *instruction = emitter->instruction;
    const ZydisDecodedOperand *destination = &instruction->arch.operands[0];
    struct area *code = emitter->code;
    if (instruction->arch.decoded.mnemonic == ZYDIS_MNEMONIC_LEA && destination->size == 64) {
        emit_move_constant(code, gpr_of(destination->reg.value), address);
        return;
    }
    int base = borrowable_register(instruction);
    emit_store(code, 8, variable(&emitter->engine->arch.borrowed), base);
    emit_move_constant(code, base, address);
    emitter_add_site(emitter, SITE_BORROWED, base);
    uint8_t *copy = emit_guest_bytes(emitter);
    rebase_operand(&instruction->arch.decoded, copy, base);
    emit_load(code, 8, base, variable(&emitter->engine->arch.borrowed));
}

// The operand is computed from the guest's own base, and the copy loses the prefix.
static void emit_copy_without_gs(struct emitter *emitter)
{
    const struct instruction *instruction = emitter->instruction;
    const ZydisDecodedInstruction *decoded = &instruction->arch.decoded;
    const uint8_t *bytes = guest_bytes(emitter);
    struct area *code = emitter->code;
    int scratch = emitter_scratch(emitter, TEMPORARY);
    int base = borrowable_register(instruction);
    unsigned operand = instruction->accesses[0].operand;
    emit_lea(code, 8, scratch, emitter_reachable(emitter, operand_memory(emitter, instruction, operand), scratch));
    emit_store(code, 8, variable(&emitter->engine->arch.borrowed), base);
    emit_move(code, base, scratch);
    emitter_add_site(emitter, SITE_BORROWED, base);
    uint8_t *copy = code->at;
    unsigned operand_end = decoded->raw.modrm.offset + 1 + (decoded->raw.modrm.rm == RSP) + decoded->raw.disp.size / 8;
    emit_bytes(code, bytes, decoded->raw.modrm.offset + 1);
    emit_32(code, 0);
    emit_bytes(code, bytes + operand_end, instruction->length - operand_end);
    for (unsigned i = 0; i < decoded->raw.prefix_count; i++)
        if (copy[i] == SEGMENT_GS || copy[i] == SEGMENT_FS || copy[i] == ADDRESS_32_PREFIX)
            copy[i] = IGNORED_SEGMENT;
    rebase_operand(decoded, copy, base);
    emit_load(code, 8, base, variable(&emitter->engine->arch.borrowed));
}

static bool has_gs_prefix(const ZydisDecodedInstruction *decoded)
{
    for (unsigned i = 0; i < decoded->raw.prefix_count; i++)
        if (decoded->raw.prefixes[i].value == SEGMENT_GS)
            return true;
    return false;
}

// Whether its one access is through %gs, at an address that the ModRM byte describes in full.
static bool has_ordinary_gs_operand(const struct instruction *instruction)
{
    const ZydisDecodedInstruction *decoded = &instruction->arch.decoded;
    const struct access *access = instruction->accesses;
    return instruction->access_count == 1 && access->shape == SHAPE_PLAIN &&
           decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM && decoded->raw.modrm.mod != REGISTER_OPERAND &&
           instruction->arch.operands[access->operand].mem.segment == ZYDIS_REGISTER_GS &&
           instruction->length + sizeof(int32_t) <= ARCH_MAX_INSTRUCTION_LENGTH;
}

static void emit_relocated_copy(struct emitter *emitter)
{
    const struct instruction *instruction = emitter->instruction;
    struct area *code = emitter->code;
    int operand = relative_operand(instruction);
    uint64_t address = operand < 0 ? 0 : operand_memory(emitter, instruction, operand).displacement;
    if (operand >= 0 && !is_near(code->at, address)) {
        emit_far_copy(emitter, address);
        return;
    }
    emitter_add_site(emitter, SITE_VERBATIM, 0);
    uint8_t *copy = emit_guest_bytes(emitter);
    if (operand >= 0) {
        int32_t displacement = (int32_t)(address - (uint64_t)code->at);
        memcpy(copy + instruction->arch.decoded.raw.disp.offset, &displacement, sizeof displacement);
    }
}

void emit_copy(struct emitter *emitter)
{
    const struct instruction *instruction = emitter->instruction;
    bool competes_for_gs = shadow_plane.is_used && has_gs_prefix(&instruction->arch.decoded);
    if (LIKELY(!competes_for_gs && !loads_gs_selector(instruction))) {
        emit_relocated_copy(emitter);
    } else if (has_ordinary_gs_operand(instruction) && !loads_gs_selector(instruction)) {
        emit_copy_without_gs(emitter);
    } else {
        emitter_call(emitter, emitter->code, (struct service){.function = service_lend_gs});
        emit_relocated_copy(emitter);
        emitter_call(emitter, emitter->code, (struct service){.function = service_reclaim_gs});
    }
}

bool loads_gs_selector(const struct instruction *instruction)
{
    const ZydisDecodedOperand *destination = &instruction->arch.operands[0];
    ZydisMnemonic mnemonic = instruction->arch.decoded.mnemonic;
    return mnemonic == ZYDIS_MNEMONIC_LGS ||
           ((mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_POP) &&
            destination->type == ZYDIS_OPERAND_TYPE_REGISTER && destination->reg.value == ZYDIS_REGISTER_GS);
}
