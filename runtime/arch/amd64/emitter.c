// Scratch registers, saved flags, fault sites and guest addresses, for the emission of one block.
#include "runtime/arch/amd64/emitter.h"

#include "runtime/arch/amd64/decode.h"
#include "runtime/arch/amd64/emit_block.h"

int emitter_scratch(struct emitter *emitter, unsigned which)
{
    int reg = emitter->scratch[which];
    if (!(emitter->arch.state & (SITE_SCRATCH_0 << which)))
        emit_store(emitter->code, 8, variable(&emitter->engine->arch.scratch[which]), reg);
    emitter->arch.state |= SITE_SCRATCH_0 << which;
    return reg;
}

const uint64_t *emitter_spilled(const struct emitter *emitter, int reg)
{
    for (unsigned which = TEMPORARY; which <= TRACE_POINTER; which++)
        if (emitter->arch.state & (SITE_SCRATCH_0 << which) && emitter->scratch[which] == reg)
            return &emitter->engine->arch.scratch[which];
    return NULL;
}

void emitter_describe_scratch(const struct emitter *emitter, struct service *service)
{
    for (unsigned which = TEMPORARY; which <= TRACE_POINTER; which++)
        service->numbers[which] =
            emitter->arch.state & (SITE_SCRATCH_0 << which) ? emitter->scratch[which] : NO_REGISTER;
}

void emitter_release_scratch(struct emitter *emitter, uint8_t kept)
{
    for (unsigned which = TEMPORARY; which <= TRACE_POINTER; which++)
        if (emitter->arch.state & ~kept & (SITE_SCRATCH_0 << which))
            emit_load(emitter->code, 8, emitter->scratch[which], variable(&emitter->engine->arch.scratch[which]));
    emitter->arch.state &= kept | ~(SITE_SCRATCH_0 | SITE_SCRATCH_1);
}

void emitter_free_flags(struct emitter *emitter)
{
    if (!emitter->source->live_flags[emitter->index] || (emitter->arch.state & SITE_FLAGS))
        return;
    int scratch = emitter_scratch(emitter, TEMPORARY);
    emit_move(emitter->code, scratch, RAX);
    emit_flags_to_ax(emitter->code);
    emit_store(emitter->code, 4, variable(&emitter->engine->arch.flags), RAX);
    emit_move(emitter->code, RAX, scratch);
    emitter->arch.state |= SITE_FLAGS;
}

void emitter_emit_flags_restore(const struct emitter *emitter, struct area *code)
{
    if (!(emitter->arch.state & SITE_FLAGS))
        return;
    int scratch = emitter->scratch[TEMPORARY];
    emit_move(code, scratch, RAX);
    emit_load(code, 4, RAX, variable(&emitter->engine->arch.flags));
    emit_flags_from_ax(code);
    emit_move(code, RAX, scratch);
}

void emitter_restore_flags(struct emitter *emitter)
{
    emitter_emit_flags_restore(emitter, emitter->code);
    emitter->arch.state &= ~SITE_FLAGS;
}

void emitter_call(struct emitter *emitter, struct area *code, struct service service)
{
    service.pc = emitter->pc;
    service.mode = emitter->mode;
    service.event_register = emitter->scratch[TRACE_POINTER];
    service.event_size = emitter->arch.state & SITE_SCRATCH_1 ? emitter->event_size : 0;
    emit_service_call(emitter->engine, code, &service);
}

void arch_emit_call(struct emitter *emitter, struct service service)
{
    emitter_call(emitter, emitter->code, service);
}

void emitter_add_site(struct emitter *emitter, uint8_t extra_state, int borrowed)
{
    struct fault_site site = {
        .host_offset = emitter->code->at - emitter->block->code,
        .guest_offset = emitter->instruction->address - emitter->source->destination.pc,
        .state = emitter->arch.state | extra_state,
        .borrowed = borrowed,
        .spare_vector = emitter->arch.spare.number,
        .spare_size = emitter->arch.spare.size,
    };
    if (emitter->block->site_count) {
        const struct fault_site *last = &emitter->sites[emitter->block->site_count - 1];
        if ((site.state & SITE_VERBATIM) && site.state == last->state && site.spare_size == last->spare_size &&
            site.host_offset - last->host_offset == site.guest_offset - last->guest_offset)
            return;
    }
    emitter->sites[emitter->block->site_count++] = site;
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
    ZydisRegister indexes = emitter->instruction->arch.operands[access->operand].mem.index;
    emit_store_vector(emitter->code, vector_size(indexes), variable(emitter->engine->arch.lane_indexes),
                      ZydisRegisterGetId(indexes));
}

struct memory emit_lane_address(struct emitter *emitter, const struct access *access, unsigned lane)
{
    const struct instruction *instruction = emitter->instruction;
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

static bool is_vector(ZydisRegister reg)
{
    return reg >= ZYDIS_REGISTER_XMM0 && reg <= ZYDIS_REGISTER_ZMM31;
}

// Only an instruction with a VEX or EVEX prefix replaces the whole of a register.
static bool replaces_destination(const struct instruction *instruction)
{
    const ZydisDecodedInstruction *decoded = &instruction->arch.decoded;
    const ZydisDecodedOperand *to = &instruction->arch.operands[0];
    bool is_whole = decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX ||
                    (decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX && !decoded->raw.evex.aaa);
    return is_whole && decoded->operand_count && to->type == ZYDIS_OPERAND_TYPE_REGISTER && is_vector(to->reg.value) &&
           to->actions == ZYDIS_OPERAND_ACTION_WRITE;
}

static struct spare_vector find_spare_vector(const struct block_source *source, unsigned index)
{
    uint32_t read = 0;
    for (; index < source->count; index++) {
        const struct instruction *instruction = &source->instructions[index];
        const struct arch_instruction *arch = &instruction->arch;
        // Zydis shows no operands for vzeroupper and the xsave family, and gathers keep some lanes.
        if ((instruction->access_count && instruction->accesses[0].shape > SHAPE_MASKED) ||
            !arch->decoded.operand_count)
            break;
        bool replaces = replaces_destination(instruction);
        for (unsigned i = replaces; i < arch->decoded.operand_count; i++)
            if (arch->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER && is_vector(arch->operands[i].reg.value))
                read |= 1U << ZydisRegisterGetId(arch->operands[i].reg.value);
        int number = replaces ? ZydisRegisterGetId(arch->operands[0].reg.value) : 16;
        // A wider test than the code's own would leave upper halves in use, which slows SSE code down.
        if (number < 16 && !(read >> number & 1)) {
            unsigned size = ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, arch->operands[0].reg.value) / 8;
            return (struct spare_vector){number, size, min_u64(size, 32), index};
        }
    }
    return (struct spare_vector){0};
}

void emitter_spill_vector(struct emitter *emitter)
{
    struct spare_vector *spare = &emitter->arch.spare;
    if (spare->size)
        return;
    *spare = find_spare_vector(emitter->source, emitter->index);
    if (spare->size)
        emit_store_vector(emitter->code, spare->size, variable(emitter->engine->arch.spare_vector), spare->number);
}

void emit_way_to_precise(struct emitter *emitter, unsigned entry)
{
    struct engine *engine = emitter->engine;
    struct area *cold = emitter->cold;
    emitter_emit_flags_restore(emitter, cold);
    emit_loop_count_end(emitter, cold);
    if (emitter->arch.spare.size)
        emit_load_vector(cold, emitter->arch.spare.size, emitter->arch.spare.number,
                         variable(engine->arch.spare_vector));
    if (!(emitter->arch.state & SITE_SCRATCH_0))
        emit_store(cold, 8, variable(&engine->arch.scratch[TEMPORARY]), emitter->scratch[TEMPORARY]);
    uint8_t *patch = emit_jump(cold, NULL);
    emit_exit_stub(engine, (struct exit){.reason = EXIT_PRECISE, .detail = entry, .block = emitter->block}, patch);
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
