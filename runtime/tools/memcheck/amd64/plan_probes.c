// Decides where a block's shadow tests go. In a clean block, accesses whose addresses are already known at an earlier
// test join it, neighbouring ones become one range, and one that an earlier test has covered needs none. If the test
// fails, the precise version takes over from there and tests each access at its own instruction.
#include "runtime/arch/amd64/decode.h"
#include "runtime/tools/memcheck/probes.h"

enum { LONGEST_RANGE = 256, NO_ANCHOR = -1 };

static bool same_registers(struct memory a, struct memory b)
{
    return a.base == b.base && a.index == b.index && a.scale == b.scale && a.segment == b.segment &&
           a.is_32_bit == b.is_32_bit;
}

// Whether all that the instruction does to `reg` is to add a constant.
static bool adds_constant(const struct instruction *instruction, int reg, int64_t *amount)
{
    const ZydisDecodedOperand *to = &instruction->arch.operands[0], *from = &instruction->arch.operands[1];
    ZydisMnemonic mnemonic = instruction->arch.decoded.mnemonic;
    *amount = instruction->stack_change;
    if (reg == RSP)
        return true;
    if (to->type != ZYDIS_OPERAND_TYPE_REGISTER || to->reg.value != ZYDIS_REGISTER_RAX + (unsigned)reg)
        return false;
    if (mnemonic == ZYDIS_MNEMONIC_INC || mnemonic == ZYDIS_MNEMONIC_DEC) {
        *amount = mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1;
        return true;
    }
    if (mnemonic == ZYDIS_MNEMONIC_LEA) {
        *amount = from->mem.disp.value;
        return from->mem.base == to->reg.value && from->mem.index == ZYDIS_REGISTER_NONE;
    }
    *amount = mnemonic == ZYDIS_MNEMONIC_SUB ? (int64_t)(0 - from->imm.value.u) : from->imm.value.s;
    return (mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) &&
           from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
}

static bool undo_change(struct memory *memory, const struct instruction *instruction, int reg, unsigned scale)
{
    int64_t amount = 0;
    if (reg == NO_REGISTER || !(instruction->gprs_written >> reg & 1))
        return true;
    if (memory->is_32_bit || !adds_constant(instruction, reg, &amount))
        return false;
    memory->displacement += amount * scale;
    return fits_32_bits(memory->displacement * 2);
}

// Rewrites an address for the registers as they were before `instruction`. False if that cannot be done, or if the
// instruction can make shadow other than zero, as a new stack frame does.
static bool move_address_up(const struct emitter *emitter, struct memory *memory, unsigned index)
{
    const struct instruction *instruction = &emitter->source->instructions[index];
    bool makes_frame = instruction->stack_change < 0 &&
                       (instruction->stack_effect == STACK_CONSTANT || checks_of(emitter)->frame.uses_red_zone);
    if (instruction->stack_effect > STACK_CONSTANT || makes_frame)
        return false;
    return undo_change(memory, instruction, memory->base, 1) &&
           undo_change(memory, instruction, memory->index, memory->scale);
}

static bool move_up_to(const struct emitter *emitter, struct probe *probe, unsigned anchor)
{
    for (; probe->anchor > anchor; probe->anchor--)
        if (!move_address_up(emitter, &probe->memory, probe->anchor - 1))
            return false;
    return true;
}

static int64_t end_of(const struct probe *probe)
{
    return probe->memory.displacement + probe->size;
}

// Once a probe has passed, its bytes have zero shadow, and nothing in a clean block changes that.
static bool is_already_known(const struct emitter *emitter, struct probe probe)
{
    struct arch_probe_state *state = &checks_of(emitter)->arch;
    for (unsigned i = state->probe_count; i-- > 0;) {
        const struct probe *earlier = &state->probes[i];
        if (!move_up_to(emitter, &probe, earlier->anchor))
            return false;
        if (earlier->shape == SHAPE_PLAIN && probe.anchor == earlier->anchor &&
            same_registers(probe.memory, earlier->memory) &&
            probe.memory.displacement >= earlier->memory.displacement && end_of(&probe) <= end_of(earlier))
            return true;
    }
    return false;
}

// A read of bytes that the block has only just defined would fail every time if it were tested first.
static bool overlaps_write(const struct emitter *emitter, const struct probe *probe, const struct probe *moved)
{
    struct arch_probe_state *state = &checks_of(emitter)->arch;
    for (unsigned i = state->probe_count; i-- > 0 && state->probes[i].anchor >= moved->anchor;) {
        const struct probe *earlier = &state->probes[i];
        struct probe beside = earlier->anchor == moved->anchor ? *moved : *probe;
        if (earlier->kind == ACCESS_WRITE && move_up_to(emitter, &beside, earlier->anchor) &&
            same_registers(beside.memory, earlier->memory) && beside.memory.displacement < end_of(earlier) &&
            end_of(&beside) > earlier->memory.displacement)
            return true;
    }
    return false;
}

static bool try_anchor(const struct emitter *emitter, struct probe *probe, int anchor)
{
    struct probe moved = *probe;
    if (anchor == NO_ANCHOR || !move_up_to(emitter, &moved, anchor) ||
        (probe->kind != ACCESS_WRITE && overlaps_write(emitter, probe, &moved)))
        return false;
    *probe = moved;
    return true;
}

// Saving the flags costs more than a test, so a new one goes where they are dead, if that is not far.
static int nearest_free_flags(const struct block_source *source, int index, int lowest)
{
    while (index >= lowest && source->live_flags[index])
        index--;
    return index >= lowest ? index : NO_ANCHOR;
}

static bool try_merge(struct emitter *emitter, const struct probe *probe)
{
    struct arch_probe_state *state = &checks_of(emitter)->arch;
    // Library code passes over a store that begins in a posted buffer, so its stores stay apart.
    if (checks_of(emitter)->level == CHECK_STORES_DEFINE)
        return false;
    for (unsigned i = state->probe_count; i-- > 0 && state->probes[i].anchor >= probe->anchor;) {
        struct probe *other = &state->probes[i];
        int64_t start = probe->memory.displacement < other->memory.displacement ? probe->memory.displacement
                                                                                : other->memory.displacement;
        int64_t end = end_of(probe) > end_of(other) ? end_of(probe) : end_of(other);
        if (other->anchor != probe->anchor || other->is_push || other->shape != SHAPE_PLAIN ||
            other->kind != probe->kind || !same_registers(probe->memory, other->memory) ||
            end - start > probe->size + other->size || end - start > LONGEST_RANGE)
            continue;
        other->memory.displacement = start;
        other->size = end - start;
        return true;
    }
    return false;
}

struct planner {
    int open_anchor; // of the latest test, if later accesses may join it
    int lowest;      // no test moves ahead of this instruction
};

static void place_probe(struct emitter *emitter, struct planner *planner, struct probe probe)
{
    struct arch_probe_state *state = &checks_of(emitter)->arch;
    if (probe.shape != SHAPE_PLAIN) {
        *planner = (struct planner){NO_ANCHOR, probe.anchor + 1};
    } else if (is_already_known(emitter, probe)) {
        return;
    } else if (!probe.is_push) {
        if (!try_anchor(emitter, &probe, planner->open_anchor))
            try_anchor(emitter, &probe, nearest_free_flags(emitter->source, probe.anchor, planner->lowest));
        *planner = (struct planner){probe.anchor, probe.anchor};
        if (try_merge(emitter, &probe))
            return;
    }
    state->probes[state->probe_count++] = probe;
}

static struct probe probe_for(const struct emitter *emitter, unsigned index, const struct access *access)
{
    const struct instruction *instruction = &emitter->source->instructions[index];
    // A masked store defines only some bytes, so like a read it passes only if all are defined already.
    bool defines =
        access->shape == SHAPE_PLAIN && (access->kind == ACCESS_WRITE || checks_of(emitter)->level < CHECK_LOADER);
    return (struct probe){
        .memory = operand_memory(emitter, instruction, access->operand),
        .size = access->size,
        .kind = defines ? ACCESS_WRITE : ACCESS_READ,
        .shape = access->shape == SHAPE_MASKED ? SHAPE_PLAIN : access->shape,
        .operand = access->operand,
        .anchor = index,
        .is_push = access->kind == ACCESS_WRITE && instruction->stack_effect == STACK_PUSH_POP &&
                   instruction->stack_change < 0,
    };
}

void arch_plan_checks(struct emitter *emitter)
{
    struct arch_probe_state *state = &checks_of(emitter)->arch;
    const struct block_source *source = emitter->source;
    struct planner planner = {NO_ANCHOR, 0};
    state->probe_count = 0;
    for (unsigned index = 0; index < source->count; index++) {
        const struct instruction *instruction = &source->instructions[index];
        for (const struct access *access = instruction->accesses;
             access < instruction->accesses + instruction->access_count; access++) {
            if (access->kind == ACCESS_READ && checks_of(emitter)->level < CHECK_LOADER &&
                access->shape <= SHAPE_GATHER)
                continue;
            if (emitter->precise)
                state->probes[state->probe_count++] = probe_for(emitter, index, access);
            else
                place_probe(emitter, &planner, probe_for(emitter, index, access));
        }
    }
    emitter->needs_scratch |= state->probe_count;
}
