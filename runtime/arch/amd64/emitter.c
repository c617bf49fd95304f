// Scratch registers, saved flags, fault sites and guest addresses, for the emission of one block.
#include "runtime/arch/amd64/emitter.h"

#include "runtime/arch/amd64/decode.h"

int emitter_scratch(struct emitter *emitter, unsigned which)
{
    int reg = emitter->block->arch.scratch[which];
    if (!(emitter->state & (SITE_SCRATCH_0 << which)))
        emit_store(emitter->code, 8, variable(&emitter->engine->arch.scratch[which]), reg);
    emitter->state |= SITE_SCRATCH_0 << which;
    return reg;
}

void emitter_release_scratch(struct emitter *emitter, uint8_t kept)
{
    for (unsigned which = TEMPORARY; which <= TRACE_POINTER; which++)
        if (emitter->state & ~kept & (SITE_SCRATCH_0 << which))
            emit_load(emitter->code, 8, emitter->block->arch.scratch[which],
                      variable(&emitter->engine->arch.scratch[which]));
    emitter->state &= kept | ~(SITE_SCRATCH_0 | SITE_SCRATCH_1);
}

void emitter_free_flags(struct emitter *emitter)
{
    if (!emitter->source->live_flags[emitter->index] || (emitter->state & SITE_FLAGS))
        return;
    int scratch = emitter_scratch(emitter, TEMPORARY);
    emit_move(emitter->code, scratch, RAX);
    emit_flags_to_ax(emitter->code);
    emit_store(emitter->code, 4, variable(&emitter->engine->arch.flags), RAX);
    emit_move(emitter->code, RAX, scratch);
    emitter->state |= SITE_FLAGS;
}

void emitter_emit_flags_restore(const struct emitter *emitter, struct area *code)
{
    if (!(emitter->state & SITE_FLAGS))
        return;
    int scratch = emitter->block->arch.scratch[TEMPORARY];
    emit_move(code, scratch, RAX);
    emit_load(code, 4, RAX, variable(&emitter->engine->arch.flags));
    emit_flags_from_ax(code);
    emit_move(code, RAX, scratch);
}

void emitter_restore_flags(struct emitter *emitter)
{
    emitter_emit_flags_restore(emitter, emitter->code);
    emitter->state &= ~SITE_FLAGS;
}

void emitter_call(struct emitter *emitter, struct area *code, struct service service)
{
    service.pc = current_instruction(emitter)->address;
    service.mode = emitter->source->destination.mode;
    service.event_register = emitter->block->arch.scratch[TRACE_POINTER];
    service.event_size = emitter->state & SITE_SCRATCH_1 ? emitter->event_size : 0;
    emit_service_call(emitter->engine, code, &service);
}

void emitter_add_site(struct emitter *emitter, uint8_t extra_state, int borrowed)
{
    struct fault_site site = {
        .host_offset = emitter->code->at - emitter->block->code,
        .guest_offset = current_instruction(emitter)->address - emitter->source->destination.pc,
        .state = emitter->state | extra_state,
        .borrowed = borrowed,
        .spare_vector = emitter->spare.number,
        .spare_size = emitter->spare.size,
    };
    if (emitter->site_count) {
        const struct fault_site *last = &emitter->sites[emitter->site_count - 1];
        if ((site.state & SITE_VERBATIM) && site.state == last->state && site.spare_size == last->spare_size &&
            site.host_offset - last->host_offset == site.guest_offset - last->guest_offset)
            return;
    }
    emitter->sites[emitter->site_count++] = site;
}

struct memory operand_memory(const struct emitter *emitter, const struct instruction *instruction, unsigned operand)
{
    const ZydisDecodedOperand *from = &instruction->arch.operands[operand];
    bool is_stack_slot = from->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && gpr_of(from->mem.base) == RSP;
    struct memory memory = {
        .displacement = from->mem.disp.value,
        .base = (int8_t)gpr_of(from->mem.base),
        .index = (int8_t)gpr_of(from->mem.index),
        .scale = from->mem.scale ? from->mem.scale : 1,
        .segment = from->mem.segment == ZYDIS_REGISTER_FS   ? SEGMENT_FS
                   : from->mem.segment == ZYDIS_REGISTER_GS ? SEGMENT_GS
                                                            : SEGMENT_NONE,
        .is_32_bit = instruction->arch.decoded.address_width == 32 && !is_stack_slot,
    };
    if (is_stack_slot)
        memory.displacement = instruction->stack_change < 0 ? instruction->stack_change : 0;
    if (from->mem.base == ZYDIS_REGISTER_RIP || from->mem.base == ZYDIS_REGISTER_EIP)
        memory.displacement = (int64_t)source_data_address(emitter->source, instruction->address + instruction->length +
                                                                                from->mem.disp.value);
    if (memory.is_32_bit && memory.base == NO_REGISTER && memory.index == NO_REGISTER &&
        from->mem.type != ZYDIS_MEMOP_TYPE_VSIB) {
        memory.displacement = (uint32_t)memory.displacement;
        memory.is_32_bit = false;
    }
    return memory;
}

bool memory_is_reachable(const struct emitter *emitter, struct memory memory)
{
    const int32_t widest_access = 512;
    if (memory.segment != SEGMENT_NONE)
        return false;
    if (fits_32_bits(memory.displacement) && fits_32_bits(memory.displacement + widest_access))
        return true;
    return memory.base == NO_REGISTER && memory.index == NO_REGISTER && is_near(emitter->code->at, memory.displacement);
}

struct memory emitter_reachable(struct emitter *emitter, struct memory memory, int scratch)
{
    struct area *code = emitter->code;
    struct engine *engine = emitter->engine;
    if (memory_is_reachable(emitter, memory))
        return memory;
    enum segment segment = memory.segment;
    memory.segment = SEGMENT_NONE;
    struct memory segment_base = variable(segment == SEGMENT_FS ? &engine->thread->registers.thread_pointer
                                                                : &engine->thread->registers.gs_base);
    bool is_absolute = memory.base == NO_REGISTER && memory.index == NO_REGISTER;
    if (segment && is_absolute && fits_32_bits(memory.displacement * 2)) {
        emit_load(code, 8, scratch, segment_base);
        return memory_at(scratch, memory.displacement);
    }
    if (is_absolute)
        emit_move_constant(code, scratch, memory.displacement);
    else
        emit_lea(code, 8, scratch, memory);
    if (segment) {
        // An addition that leaves the flags alone needs a second register.
        int second = scratch == RAX ? RDX : RAX;
        emit_store(code, 8, variable(&engine->arch.borrowed), second);
        emit_load(code, 8, second, segment_base);
        emit_lea(code, 8, scratch, memory_indexed(scratch, second, 1, 0));
        emit_load(code, 8, second, variable(&engine->arch.borrowed));
    }
    return memory_at(scratch, 0);
}

static unsigned index_size(const struct instruction *instruction)
{
    return instruction->arch.decoded.opcode & 1 ? 8 : 4;
}

static unsigned vector_size(ZydisRegister reg)
{
    return ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, reg) / 8;
}

unsigned gather_lanes(const struct instruction *instruction, const struct access *access)
{
    // The wider of the indexes and the elements fills the vector length.
    return instruction->arch.decoded.avx.vector_length / 8 / max_u64(index_size(instruction), access->size);
}

void emit_save_lane_indexes(struct emitter *emitter, const struct access *access)
{
    ZydisRegister indexes = current_instruction(emitter)->arch.operands[access->operand].mem.index;
    emit_store_vector(emitter->code, vector_size(indexes), variable(emitter->engine->arch.lane_indexes),
                      ZydisRegisterGetId(indexes));
}

struct memory emit_lane_address(struct emitter *emitter, const struct access *access, unsigned lane)
{
    const struct instruction *instruction = current_instruction(emitter);
    int scratch = emitter_scratch(emitter, TEMPORARY);
    struct memory index = variable(&emitter->engine->arch.lane_indexes[lane * index_size(instruction)]);
    if (index_size(instruction) == 8)
        emit_load(emitter->code, 8, scratch, index);
    else
        emit_load_signed_32(emitter->code, scratch, index);
    struct memory memory = operand_memory(emitter, instruction, access->operand);
    memory.index = (int8_t)scratch;
    return emitter_reachable(emitter, memory, scratch);
}
