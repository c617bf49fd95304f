// Finds the accesses of a block that add an index to the address of a variable, and tests them.
#include "runtime/arch/amd64/decode.h"
#include "runtime/arch/amd64/emitter.h"
#include "runtime/tools/bounds/index.h"

// The frame pointer points at its own saved value, below the return address.
enum { FRAME_POINTER_OFFSET = 16 };

// What an address was made from.
struct root {
    enum { ROOT_NONE, ROOT_STATIC, ROOT_LOCAL } kind;
    uint64_t start;
    bool has_index;
};

static const struct root none;

static struct root root_of_sum(struct root a, struct root b)
{
    struct root sum = a.kind && b.kind ? none : a.kind ? a : b;
    sum.has_index = true;
    return sum;
}

static struct root root_of_operand(const struct block_source *source, const struct instruction *instruction,
                                   const ZydisDecodedOperand *operand, const struct root *roots)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;
    int base = gpr_of(memory->base), index = gpr_of(memory->index);
    uint64_t displacement = memory->disp.value;
    if (instruction->arch.decoded.address_width != 64 || memory->segment == ZYDIS_REGISTER_FS ||
        memory->segment == ZYDIS_REGISTER_GS || base == RSP || index == RBP ||
        (index >= 0 && roots[index].kind && memory->scale > 1))
        return none;
    struct root own = none, in_base = base >= 0 ? roots[base] : none, in_index = index >= 0 ? roots[index] : none;
    if (memory->base == ZYDIS_REGISTER_RIP)
        own = (struct root){ROOT_STATIC, instruction->address + instruction->length + displacement, false};
    else if (base == RBP)
        own = (struct root){ROOT_LOCAL, displacement, index >= 0};
    else if (!source->module->bias && displacement >= source->module->start && displacement < source->module->end)
        own = (struct root){ROOT_STATIC, displacement, base >= 0 || index >= 0};
    if (own.kind)
        return in_base.kind || in_index.kind ? none : own;
    return index >= 0 ? root_of_sum(in_base, in_index) : in_base;
}

static void follow(const struct block_source *source, const struct instruction *instruction, struct root *roots)
{
    const ZydisDecodedOperand *to = &instruction->arch.operands[0], *from = &instruction->arch.operands[1];
    ZydisMnemonic mnemonic = instruction->arch.decoded.mnemonic;
    bool has_two = instruction->arch.decoded.operand_count_visible == 2;
    int target = has_two && to->type == ZYDIS_OPERAND_TYPE_REGISTER && to->size == 64 ? gpr_of(to->reg.value) : -1;
    int other = has_two && from->type == ZYDIS_OPERAND_TYPE_REGISTER ? gpr_of(from->reg.value) : -1;
    struct root result = none;
    if (target >= 0 && mnemonic == ZYDIS_MNEMONIC_LEA)
        result = root_of_operand(source, instruction, from, roots);
    else if (target >= 0 && other >= 0 && mnemonic == ZYDIS_MNEMONIC_MOV)
        result = roots[other];
    else if (target >= 0 && other >= 0 && other != RBP && other != RSP && mnemonic == ZYDIS_MNEMONIC_ADD)
        result = root_of_sum(roots[target], roots[other]);
    for (int reg = 0; reg < ARCH_GPR_COUNT; reg++)
        if (instruction->gprs_written >> reg & 1)
            roots[reg] = reg == target ? result : none;
}

// The root of the first indexed access among those instructions.
static struct root find_indexed(const struct block_source *source, unsigned first, unsigned last)
{
    struct root roots[ARCH_GPR_COUNT] = {0};
    for (unsigned i = 0; i <= last; i++) {
        const struct instruction *instruction = &source->instructions[i];
        const struct access *access = &instruction->accesses[0];
        if (i >= first && instruction->access_count == 1 && access->shape == SHAPE_PLAIN) {
            struct root root =
                root_of_operand(source, instruction, &instruction->arch.operands[access->operand], roots);
            if (root.kind && root.has_index)
                return root;
        }
        follow(source, instruction, roots);
    }
    return none;
}

bool arch_may_index(const struct block_source *source)
{
    return find_indexed(source, 0, source->count - 1).kind;
}

void arch_emit_index_check(struct emitter *emitter)
{
    struct root root = find_indexed(emitter->source, emitter->index, emitter->index);
    const struct index_check *check =
        root.kind ? index_check_make(emitter, root.start, root.kind == ROOT_LOCAL ? FRAME_POINTER_OFFSET : 0) : NULL;
    if (!check)
        return;
    struct memory offset =
        memory_plus(operand_memory(emitter, emitter->instruction, emitter->instruction->accesses[0].operand),
                    -(int64_t)check->room.low);
    uint64_t reach = check->room.high - check->room.low - check->size;
    if (!fits_32_bits(offset.displacement) || reach > INT32_MAX)
        return;
    struct area *code = emitter->code, *cold = emitter->cold;
    int scratch = emitter_scratch(emitter, TEMPORARY);
    emitter_free_flags(emitter);
    emit_lea(code, 8, scratch, offset);
    if (root.kind == ROOT_LOCAL)
        emit_subtract(code, scratch, RBP);
    emit_arithmetic_register(code, OP_CMP, 8, scratch, (int32_t)reach);
    emit_jump_if(code, IF_ABOVE, cold->at);
    emit_store(cold, 8, variable(&index_state_of(emitter->thread)->offset), scratch);
    emitter_call(emitter, cold, (struct service){.function = service_index_outside, .data = check});
    emit_jump(cold, code->at);
}
