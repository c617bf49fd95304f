// Makes new stack frames undefined.
//
// Most functions keep nothing below the stack pointer, so a frame is just the bytes that the pointer moves over. A
// function that uses the red zone has that marked on entry, and from then on the bytes that the zone moves over.
#include "runtime/arch/amd64/decode.h"
#include "runtime/arch/amd64/emitter.h"
#include "runtime/core/services.h"

enum { LARGEST_INLINE_FRAME = 384 };

static bool marks_frames(const struct emitter *emitter)
{
    return emitter->source->check >= CHECK_LOADER;
}

static void emit_mark(struct emitter *emitter, int32_t offset, uint32_t size)
{
    if (size > LARGEST_INLINE_FRAME || probes.memory->reports_every_frame)
        emitter_call(emitter, emitter->code,
                     (struct service){.function = service_mark_frame, .numbers = {offset, (int32_t)size}});
    else
        emit_mark_undefined(emitter->code, emitter_scratch(emitter, TEMPORARY), offset, size);
}

// The alignment that `and rsp, -N` asks for, or 0.
static uint32_t stack_alignment(const struct instruction *instruction)
{
    const ZydisDecodedOperand *mask = &instruction->arch.operands[1];
    if (instruction->arch.decoded.mnemonic != ZYDIS_MNEMONIC_AND || mask->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return 0;
    return (uint32_t)-mask->imm.value.s;
}

// Clang computes an alloca in another register, from a copy of the stack pointer.
static bool comes_from_stack_pointer(const struct block_source *source, unsigned index)
{
    const ZydisDecodedOperand *from = &source->instructions[index].arch.operands[1];
    if (from->type != ZYDIS_OPERAND_TYPE_REGISTER || gpr_of(from->reg.value) < 0)
        return false;
    uint32_t wanted = 1U << gpr_of(from->reg.value);
    while (index-- > 0) {
        const struct instruction *earlier = &source->instructions[index];
        if (!(earlier->gprs_written & wanted) || earlier->access_count)
            continue;
        if (earlier->gprs_used & (1U << RSP))
            return true;
        wanted |= earlier->gprs_used;
    }
    return false;
}

bool may_switch_stacks(const struct block_source *source, unsigned index)
{
    return source->instructions[index].stack_effect == STACK_LOADED && !comes_from_stack_pointer(source, index);
}

static bool may_allocate(const struct block_source *source, unsigned index)
{
    const struct instruction *instruction = &source->instructions[index];
    if (instruction->stack_effect == STACK_LOADED)
        return !may_switch_stacks(source, index);
    ZydisMnemonic mnemonic = instruction->arch.decoded.mnemonic;
    return instruction->stack_effect == STACK_COMPUTED &&
           (mnemonic == ZYDIS_MNEMONIC_SUB || mnemonic == ZYDIS_MNEMONIC_ADD ||
            (mnemonic == ZYDIS_MNEMONIC_LEA && instruction->arch.operands[1].mem.base == ZYDIS_REGISTER_RSP));
}

void emit_frame_before(struct emitter *emitter)
{
    const struct instruction *instruction = current_instruction(emitter);
    if (!marks_frames(emitter) || instruction->stack_effect == STACK_UNCHANGED)
        return;
    int32_t red_zone = emitter->source->uses_red_zone ? ARCH_RED_ZONE : 0;
    int32_t change = instruction->stack_change;
    uint32_t alignment = stack_alignment(instruction);
    if (change < 0 && change > INT32_MIN + ARCH_RED_ZONE &&
        (instruction->stack_effect == STACK_CONSTANT || (red_zone && instruction->flow == FLOW_NEXT)))
        emit_mark(emitter, change - red_zone, -change);
    else if (red_zone && alignment && alignment <= LARGEST_INLINE_FRAME)
        emit_mark(emitter, -(int32_t)alignment - red_zone, alignment);
    else if (may_allocate(emitter->source, emitter->index))
        emit_store(emitter->code, 8, variable(&emitter->engine->arch.previous), RSP);
}

void emit_frame_after(struct emitter *emitter)
{
    if (marks_frames(emitter) && may_allocate(emitter->source, emitter->index))
        emitter_call(emitter, emitter->code, (struct service){.function = service_stack_moved});
}
