// The inline part of profiling: counters, and the trace of a block's data addresses.
#include "runtime/arch/amd64/decode.h"
#include "runtime/arch/amd64/emit_block.h"
#include "runtime/core/services.h"

unsigned traced_access_count(const struct instruction *instruction, const struct access *access)
{
    if (access->shape == SHAPE_GATHER)
        return gather_lanes(instruction, access);
    return access->shape != SHAPE_REPEATED;
}

static bool is_repeated(const struct instruction *instruction)
{
    return instruction->access_count && instruction->accesses[0].shape == SHAPE_REPEATED;
}

static void *keep(struct engine *engine, const void *items, size_t size)
{
    return memcpy(arena_alloc(&engine->cache.arena, size), items, size);
}

// Whether the event holds only the sum of the address's registers, which other accesses may share.
static bool is_shareable(struct memory memory, const struct access *access)
{
    return access->shape != SHAPE_GATHER && !memory.segment && !memory.is_32_bit;
}

// The sums of registers that the event holds so far, while those registers keep their values.
struct sums {
    unsigned count, word_count;
    struct sum {
        struct memory memory; // with how far its registers have moved since
        uint8_t word;
    } items[2 * BLOCK_MAX_INSTRUCTIONS];
};

static struct access_address share_address(struct sums *sums, struct memory memory)
{
    if (memory.base == NO_REGISTER && memory.index == NO_REGISTER)
        return (struct access_address){memory.displacement, 0};
    for (const struct sum *sum = sums->items; sum < sums->items + sums->count; sum++)
        if (sum->memory.base == memory.base && sum->memory.index == memory.index && sum->memory.scale == memory.scale)
            return (struct access_address){memory.displacement + sum->memory.displacement, sum->word};
    sums->items[sums->count++] = (struct sum){memory_plus(memory, -memory.displacement), ++sums->word_count};
    return (struct access_address){memory.displacement, sums->word_count};
}

static void follow_registers(struct sums *sums, const struct instruction *instruction)
{
    uint32_t changed = instruction->gprs_written;
    bool moves_stack = instruction->stack_effect == STACK_PUSH_POP || instruction->stack_effect == STACK_CONSTANT;
    if (moves_stack)
        changed &= ~(1U << RSP);
    for (unsigned i = sums->count; i-- > 0;) {
        struct memory *memory = &sums->items[i].memory;
        if (memory->base == RSP && moves_stack)
            memory->displacement += instruction->stack_change;
        if ((memory->base != NO_REGISTER && changed >> memory->base & 1) ||
            (memory->index != NO_REGISTER && changed >> memory->index & 1))
            sums->items[i] = sums->items[--sums->count];
    }
}

static void describe_accesses(const struct emitter *emitter, struct block_profile *profile)
{
    struct block_access accesses[UINT8_MAX];
    struct access_address addresses[UINT8_MAX];
    struct sums sums;
    unsigned count = sums.count = sums.word_count = 0;
    for (unsigned index = 0; index < emitter->source->count; index++) {
        const struct instruction *instruction = &emitter->source->instructions[index];
        for (const struct access *access = instruction->accesses;
             access < instruction->accesses + instruction->access_count; access++) {
            for (unsigned lane = traced_access_count(instruction, access); lane > 0; lane--) {
                struct memory memory = operand_memory(emitter, instruction, access->operand);
                addresses[count] = is_shareable(memory, access) ? share_address(&sums, memory)
                                                                : (struct access_address){0, ++sums.word_count};
                accesses[count++] = (struct block_access){access->size ? access->size : 1, access->kind, index};
            }
        }
        follow_registers(&sums, instruction);
    }
    profile->access_count = count;
    profile->accesses = keep(emitter->engine, accesses, count * sizeof *accesses);
    profile->addresses = keep(emitter->engine, addresses, count * sizeof *addresses);
}

static struct block_profile *describe_repetition(struct engine *engine, const struct instruction *instruction)
{
    struct block_profile *profile = block_profile_new(engine, instruction, 1);
    struct block_access *accesses = arena_alloc(&engine->cache.arena, instruction->access_count * sizeof *accesses);
    for (unsigned i = 0; i < instruction->access_count; i++)
        accesses[i] = (struct block_access){.size = 1, .kind = instruction->accesses[i].kind};
    profile->is_repetition = true;
    profile->access_count = instruction->access_count;
    profile->accesses = accesses;
    return profile;
}

// Counting changes the flags, so it comes ahead of the first instruction where they are dead.
void arch_describe_block(struct emitter *emitter)
{
    const struct block_source *source = emitter->source;
    struct code_block *block = emitter->block;
    while (block->counted_before < source->count && source->live_flags[block->counted_before])
        block->counted_before++;
    block->counted_before %= source->count;
    if (follows_accesses(source))
        describe_accesses(emitter, block->profile);
    if (follows_accesses(source) && is_repeated(source_last(source)))
        block->repetition = describe_repetition(emitter->engine, source_last(source));
}

static void emit_increase(struct emitter *emitter, uint64_t *counter, int32_t amount)
{
    if (!emitter->source->live_flags[emitter->index] || (emitter->arch.state & SITE_FLAGS)) {
        emit_arithmetic_constant(emitter->code, OP_ADD, 8, variable(counter), amount);
        return;
    }
    int scratch = emitter_scratch(emitter, TEMPORARY);
    emit_load(emitter->code, 8, scratch, variable(counter));
    emit_lea(emitter->code, 8, scratch, memory_at(scratch, amount));
    emit_store(emitter->code, 8, variable(counter), scratch);
}

// Blocks that run in a row were mostly translated in a row.
static uint64_t *counter_for(const struct emitter *emitter)
{
    return &emitter->thread->instruction_counters[emitter->engine->cache.blocks.count % ARCH_INSTRUCTION_COUNTERS];
}

void arch_emit_counters(struct emitter *emitter)
{
    if (emitter->arch.state & SITE_LOOP_COUNT) {
        int count = emitter->scratch[LOOP_COUNT];
        emit_lea(emitter->code, 8, count, memory_at(count, emitter->source->count));
        return;
    }
    emit_increase(emitter, counter_for(emitter), (int32_t)emitter->source->count);
    if (!emitter->source->traces_accesses && probes_want_executions(emitter->source->destination.pc))
        emit_increase(emitter, emitter->block->profile->executions, 1);
}

void emit_loop_count_start(struct emitter *emitter)
{
    struct code_block *block = emitter->block;
    if (!emitter->source->counts || (follows_accesses(emitter->source) && !emitter->counts_loop_in_register) ||
        block->arch.scratch[LOOP_COUNT] == RAX)
        return;
    if (probes_want_executions(block->destination.pc))
        block->looped = cache_data(emitter->engine, sizeof *block->looped);
    emitter_scratch(emitter, TEMPORARY);
    emit_move_constant(emitter->code, emitter_scratch(emitter, LOOP_COUNT), 0);
    emitter->arch.state |= SITE_LOOP_COUNT;
}

void emit_loop_count_end(const struct emitter *emitter, struct area *code)
{
    const uint8_t *scratch = emitter->block->arch.scratch;
    uint64_t *const counters[] = {counter_for(emitter), emitter->block->looped};
    if (!(emitter->arch.state & SITE_LOOP_COUNT))
        return;
    for (size_t i = 0; i < COUNT_OF(counters) && counters[i]; i++) {
        emit_load(code, 8, scratch[TEMPORARY], variable(counters[i]));
        emit_lea(code, 8, scratch[TEMPORARY], memory_indexed(scratch[TEMPORARY], scratch[LOOP_COUNT], 1, 0));
        emit_store(code, 8, variable(counters[i]), scratch[TEMPORARY]);
    }
    emit_load(code, 8, scratch[LOOP_COUNT], variable(&emitter->engine->arch.scratch[LOOP_COUNT]));
}

static void emit_event_word(struct emitter *emitter, int reg)
{
    int pointer = emitter->scratch[TRACE_POINTER];
    emit_store(emitter->code, 8, memory_at(pointer, emitter->event_used), reg);
    emitter->event_used += 8;
}

void arch_emit_block_event_start(struct emitter *emitter)
{
    struct engine *engine = emitter->engine;
    struct area *code = emitter->code;
    emitter_free_flags(emitter);
    int pointer = emitter_scratch(emitter, TRACE_POINTER);
    const uint8_t *again = code->at;
    emit_load(code, 8, pointer, variable(&engine->thread->trace_next));
    emit_align_jump(code, 7 + JUMP_IF_SIZE);
    emit_arithmetic(code, OP_CMP, 8, pointer, variable(&engine->thread->trace_limit));
    emit_jump_if(code, IF_NOT_BELOW, engine->cache.cold.at);
    emit_service_call(engine, &engine->cache.cold, &(struct service){.function = service_drain});
    emit_jump(&engine->cache.cold, again);
    emit_store_64(code, memory_at(pointer, 0), trace_block_head(emitter->block->profile));
    emitter->event_used = 8;
}

static void emit_address_word(struct emitter *emitter, struct memory memory)
{
    if (memory.index == NO_REGISTER && !memory.segment && !memory.is_32_bit) {
        emit_event_word(emitter, memory.base);
        return;
    }
    int scratch = emitter_scratch(emitter, TEMPORARY);
    emit_lea(emitter->code, 8, scratch, emitter_reachable(emitter, memory, scratch));
    emit_event_word(emitter, scratch);
}

static bool has_opmask(const struct instruction *instruction)
{
    return instruction->arch.decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX;
}

void emit_save_lanes(struct emitter *emitter, const struct access *access)
{
    const struct instruction *instruction = emitter->instruction;
    struct memory mask = variable(emitter->engine->arch.lane_mask);
    emitter_scratch(emitter, TEMPORARY);
    emitter_free_flags(emitter);
    emit_save_lane_indexes(emitter, access);
    if (has_opmask(instruction))
        emit_store_opmask(emitter->code, mask, instruction->arch.decoded.raw.evex.aaa);
    else
        emit_store_vector(emitter->code, 32, mask, ZydisRegisterGetId(instruction->arch.operands[2].reg.value));
}

void emit_active_lane_address(struct emitter *emitter, const struct access *access, unsigned lane)
{
    struct arch_engine *arch = &emitter->engine->arch;
    int scratch = emitter->scratch[TEMPORARY];
    emit_lea(emitter->code, 8, scratch, emit_lane_address(emitter, access, lane));
    unsigned bit = has_opmask(emitter->instruction) ? lane : (lane + 1) * access->size * 8 - 1;
    emit_test_constant(emitter->code, 1, variable(&arch->lane_mask[bit / 8]), 1U << bit % 8);
    emit_load_if(emitter->code, IF_EQUAL, scratch, variable(&arch->zero));
}

static void emit_gather_trace(struct emitter *emitter, const struct access *access)
{
    emit_save_lanes(emitter, access);
    for (unsigned lane = 0; lane < gather_lanes(emitter->instruction, access); lane++) {
        emit_active_lane_address(emitter, access, lane);
        emit_event_word(emitter, emitter->scratch[TEMPORARY]);
    }
}

void emit_repetition_start(struct emitter *emitter)
{
    emit_store(emitter->code, 8, variable(&emitter->engine->arch.previous), RCX);
}

void arch_emit_access_trace(struct emitter *emitter)
{
    const struct instruction *instruction = emitter->instruction;
    if (is_repeated(instruction)) {
        emit_repetition_start(emitter);
        return;
    }
    const struct block_profile *profile = emitter->block->profile;
    unsigned traced = 0;
    while (traced < profile->access_count && profile->accesses[traced].instruction < emitter->index)
        traced++;
    for (const struct access *access = instruction->accesses;
         access < instruction->accesses + instruction->access_count; access++) {
        struct memory memory = operand_memory(emitter, instruction, access->operand);
        if (access->shape == SHAPE_GATHER)
            emit_gather_trace(emitter, access);
        else if (8U * profile->addresses[traced].word == emitter->event_used)
            emit_address_word(emitter,
                              is_shareable(memory, access) ? memory_plus(memory, -memory.displacement) : memory);
        traced += traced_access_count(instruction, access);
    }
}

// loop and jrcxz have no condition code, so the instruction itself is tried on a copy of %rcx.
static void emit_branch_outcome(struct emitter *emitter)
{
    const struct instruction *instruction = emitter->instruction;
    struct area *code = emitter->code;
    struct memory word = memory_at(emitter->scratch[TRACE_POINTER], emitter->event_used);
    int condition = branch_condition(instruction);
    emit_store_constant(code, 8, word, condition < 0);
    if (condition >= 0) {
        emit_set_if(code, condition, word);
        return;
    }
    int scratch = emitter_scratch(emitter, TEMPORARY);
    emit_move(code, scratch, RCX);
    uint8_t *taken = emit_counting_branch(emitter);
    emit_store_constant(code, 8, word, 0);
    emit_land(code, taken);
    emit_move(code, RCX, scratch);
}

void emit_block_event_end(struct emitter *emitter)
{
    if (!emitter->event_size)
        return;
    if (trace_has_outcome(emitter->block->profile) && emitter->instruction->flow == FLOW_BRANCH)
        emit_branch_outcome(emitter);
    else if (trace_has_outcome(emitter->block->profile))
        emit_event_word(emitter, RCX);
    int pointer = emitter->scratch[TRACE_POINTER];
    emit_lea(emitter->code, 8, pointer, memory_at(pointer, emitter->event_size));
    emit_store(emitter->code, 8, variable(&emitter->engine->thread->trace_next), pointer);
}

void emit_repetition_end(struct emitter *emitter, void (*function)(struct thread *, const struct service *))
{
    const struct instruction *instruction = emitter->instruction;
    struct service service = {.function = function, .data = emitter->block->repetition};
    service.numbers[0] = instruction->accesses[0].size;
    for (unsigned i = 0; i < instruction->access_count; i++) {
        struct memory memory = operand_memory(emitter, instruction, instruction->accesses[i].operand);
        service.numbers[1] |= (uint8_t)memory.base << 8 * i;
        service.numbers[2] |= memory.segment << 8 * i;
    }
    emitter_call(emitter, emitter->code, service);
}
