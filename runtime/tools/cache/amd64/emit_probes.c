// Emits the cache simulator's probes: see runtime/tools/cache/inline.h.
#include "runtime/arch/amd64/processor.h"
#include "runtime/core/adaptation.h"
#include "runtime/tools/cache/amd64/deferred_loops.h"
#include "runtime/tools/cache/amd64/slow_paths.h"

enum { SECOND = TRACE_POINTER, SHORTEST_VECTOR = 16 };

#define IN_SLOT(emitter, field) memory_at((emitter)->scratch[SECOND], offsetof(struct cache_slot, field))

// What a code cache has once.
struct shared_cell {
    struct first_level_hints hints;
    const void *d1_hints;
    const uint8_t *access_routine, *fetch_routine;
};

static struct shared_cell *shared_cell_of(const struct thread *thread)
{
    return code_cell_find(thread, (uint64_t)&arch_cache_instrumenter);
}

struct first_level_hints *arch_inline_hints(const struct thread *thread)
{
    return &shared_cell_of(thread)->hints;
}

static void emit_routines(struct emitter *emitter)
{
    struct shared_cell *cell = code_cell(emitter->thread, (uint64_t)&arch_cache_instrumenter, sizeof *cell);
    cell->d1_hints = cell->hints.d1;
    cell->access_routine = emit_miss_routine(emitter, emit_quick_routine(emitter, simulate_access));
    cell->fetch_routine = emit_quick_routine(emitter, simulate_fetch);
}

// NULL if the block has no probes.
static const struct replay_plan *plan_of(const struct emitter *emitter)
{
    return emitter->source->has_inline_accesses ? emitter->block->profile->tool_data : NULL;
}

static bool is_deferred(const struct replay_plan *plan)
{
    return plan->loop && plan->loop->is_deferred;
}

// ---- Planning

static struct block_survey survey(const struct block_source *source)
{
    struct block_survey own = {.probed = source->has_inline_accesses};
    for (unsigned i = 0; source->has_inline_accesses && i < source->count; i++)
        own.probed |= (uint64_t)(source->instructions[i].access_count != 0) << i;
    return own;
}

static bool moves_stack_by_constant(const struct instruction *instruction)
{
    return instruction->stack_effect == STACK_PUSH_POP || instruction->stack_effect == STACK_CONSTANT;
}

// Whether the address is known before that instruction if it is known after it.
static bool keeps_address(const struct instruction *instruction, struct memory memory)
{
    uint32_t changed = instruction->gprs_written & ~(moves_stack_by_constant(instruction) << RSP);
    return !(memory.base != NO_REGISTER && changed >> memory.base & 1) &&
           !(memory.index != NO_REGISTER && changed >> memory.index & 1);
}

// Saving the flags costs as much as a probe, so one moves up to where they are dead if it can, but not past `earliest`.
static unsigned place_of_probe(const struct emitter *emitter, unsigned index, const struct access *access,
                               unsigned earliest)
{
    const struct block_source *source = emitter->source;
    struct memory memory = operand_memory(emitter, &source->instructions[index], access->operand);
    unsigned place = index;
    while (access->shape != SHAPE_GATHER && !memory.segment && source->live_flags[place] && place > earliest &&
           keeps_address(&source->instructions[place - 1], memory))
        place--;
    return source->live_flags[place] ? index : place;
}

static struct replay_plan *make_plan(struct emitter *emitter)
{
    struct cache_thread *cache = inline_state_of(emitter->thread)->cache;
    struct replay_plan *plan = plan_make(cache, emitter->block->profile, emitter->arena);
    cache->memo->gate.enter = quick_call_enter_host;
    cache->memo->gate.leave = quick_call_leave_host;
    plan->is_inline = true;
    plan->loop = strided_loop_plan(emitter);
    for (unsigned i = 0; !is_deferred(plan) && i < plan->access_count; i++)
        plan->accesses[i].position -= (int32_t)plan->duration - LONGEST_ACCESS_TICKS;
    return plan;
}

static void plan_block(struct emitter *emitter)
{
    const struct block_source *source = emitter->source;
    if (!source->has_inline_accesses || emitter->precise)
        return;
    struct planned_access *planned = make_plan(emitter)->accesses;
    unsigned place = 0;
    for (unsigned index = 0; index < source->count; index++) {
        const struct instruction *instruction = &source->instructions[index];
        for (const struct access *access = instruction->accesses;
             access < instruction->accesses + instruction->access_count; access++) {
            place = place_of_probe(emitter, index, access, place);
            for (unsigned lane = traced_access_count(instruction, access); lane > 0; lane--)
                planned++->probed_before = place;
        }
    }
}

// The instruction ahead of which the block counts and is fetched.
static unsigned opening_of(const struct code_block *block, const struct replay_plan *plan)
{
    return plan->access_count ? min_u64(block->counted_before, plan->accesses->probed_before) : block->counted_before;
}

static void left_early(struct thread *thread, const struct early_exit *exit)
{
    const struct code_block *block = exit->block;
    const struct replay_plan *plan = block->has_inline_accesses ? block->profile->tool_data : NULL;
    struct pending_references *references = &inline_state_of(thread)->references;
    if (plan && is_deferred(plan)) {
        uint64_t rounds = exit->loop_instructions / block->instruction_count;
        deferred_loop_simulate(thread, plan->loop, rounds - (rounds && exit->has_faulted));
        return;
    }
    for (unsigned i = 0; plan && opening_of(block, plan) < exit->index + exit->has_faulted && i < plan->access_count;
         i++)
        if (block->profile->accesses[i].instruction >= exit->index)
            --*(plan->accesses[i].is_write ? &references->writes : &references->reads);
}

// ---- Code

static void emit_add_to(struct emitter *emitter, uint64_t *counter, uint32_t amount)
{
    if (amount)
        emit_arithmetic_constant(emitter->code, OP_ADD, 8, variable(counter), (int32_t)amount);
}

static void emit_load_time(struct emitter *emitter, struct area *code, int32_t position)
{
    emit_load(code, 8, emitter->scratch[TEMPORARY], variable(&inline_state_of(emitter->thread)->now));
    if (position)
        emit_arithmetic_register(code, OP_ADD, 8, emitter->scratch[TEMPORARY], position);
}

// `has_time` says that the first scratch register holds it. A quick call leaves that alone.
static void emit_code_line(struct emitter *emitter, uint64_t line, bool has_time)
{
    struct area *code = emitter->code;
    const int temporary = emitter->scratch[TEMPORARY];
    emit_load(code, 8, emitter->scratch[SECOND],
              variable(&shared_cell_of(emitter->thread)->hints.i1[line % HINT_COUNT]));
    bool is_low = fits_32_bits((int64_t)(line * LINE_SIZE));
    if (is_low && !has_time)
        emit_load_time(emitter, code, 0);
    if (is_low) {
        emit_arithmetic_constant(code, OP_CMP, 8, IN_SLOT(emitter, base), (int32_t)(line * LINE_SIZE));
    } else {
        emit_move_constant(code, temporary, line * LINE_SIZE);
        emit_arithmetic(code, OP_CMP, 8, temporary, IN_SLOT(emitter, base));
    }
    emit_jump_if(code, IF_NOT_EQUAL, emitter->cold->at);
    if (!is_low)
        emit_load_time(emitter, code, 0);
    emit_store(code, 8, IN_SLOT(emitter, used), temporary);
}

static void emit_fetches(struct emitter *emitter, const struct replay_plan *plan)
{
    uint64_t line = plan->first_line;
    for (const struct planned_fetch *fetch = plan->fetches; fetch < plan->fetches + plan->fetch_count; fetch++) {
        uint64_t address = plan->address + fetch->offset, last = (address + fetch->size - 1) / LINE_SIZE;
        const struct probed_fetch probed = {fetch->cost, address / LINE_SIZE, last != address / LINE_SIZE};
        for (; line <= last; line++)
            emit_code_line(emitter, line, line != plan->first_line);
        emit_quick_call(emitter, shared_cell_of(emitter->thread)->fetch_routine, &probed, sizeof probed,
                        emitter->code->at);
    }
}

// Gives the second scratch register the slot that is hinted for the address in the first.
static void emit_guess(struct emitter *emitter, struct area *code)
{
    const struct shared_cell *cell = shared_cell_of(emitter->thread);
    const int slot = emitter->scratch[SECOND], address = emitter->scratch[TEMPORARY];
    if (processor.has_quick_pext) {
        emit_extract_bits(code, slot, address, variable(&inline_state_of(emitter->thread)->hint_bits));
    } else {
        emit_move(code, slot, address);
        emit_shift(code, OP_SHR, 4, slot, USUAL_LINE_BITS);
        emit_and_constant(code, 4, slot, HINT_COUNT - 1);
    }
    if (fits_32_bits((int64_t)(cell + 1))) {
        emit_load(code, 8, slot, memory_indexed(NO_REGISTER, slot, sizeof(uint64_t), (int64_t)cell->hints.d1));
        return;
    }
    emit_shift(code, OP_SHL, 4, slot, __builtin_ctz(sizeof(uint64_t)));
    emit_arithmetic(code, OP_ADD, 8, slot, variable(&cell->d1_hints));
    emit_load(code, 8, slot, memory_at(slot, 0));
}

// Cold code for a vector that runs over into a second line, which goes on at `hit` with the first line's slot if both
// are there. Otherwise it goes on below, with the registers as they were.
static void emit_second_line(struct emitter *emitter, const struct planned_access *access, const uint8_t *hit)
{
    struct area *cold = emitter->cold;
    struct inline_state *state = inline_state_of(emitter->thread);
    const int offset = emitter->scratch[TEMPORARY], slot = emitter->scratch[SECOND];
    emit_arithmetic_register(cold, OP_CMP, 8, offset, LINE_SIZE);
    uint8_t *is_other_line = emit_skip_if(cold, IF_NOT_BELOW);
    emit_store(cold, 8, variable(&state->first_offset), offset);
    emit_store(cold, 8, variable(&state->first_slot), slot);
    emit_load(cold, 8, offset, IN_SLOT(emitter, base));
    emit_arithmetic_register(cold, OP_ADD, 8, offset, LINE_SIZE);
    emit_guess(emitter, cold);
    emit_arithmetic(cold, OP_CMP, 8, offset, IN_SLOT(emitter, base));
    uint8_t *is_missing = emit_skip_if(cold, IF_NOT_EQUAL);
    emit_load_time(emitter, cold, access->position);
    emit_store(cold, 8, IN_SLOT(emitter, used), offset);
    emit_load(cold, 8, slot, variable(&state->first_slot));
    emit_jump(cold, hit);
    emit_land(cold, is_missing);
    emit_load(cold, 8, offset, variable(&state->first_offset));
    emit_load(cold, 8, slot, variable(&state->first_slot));
    emit_land(cold, is_other_line);
}

// Likewise for a hit in a shared line, which goes on at `counted`. The first one at each offset is left to C, which
// notes that the offset has counts.
static void emit_shared_hit(struct emitter *emitter, const struct planned_access *access, const uint8_t *counted)
{
    _Static_assert(SLOT_SHARED >> 62 == 1, "two rotations then turn the difference into 4 times the offset, plus 3");
    struct area *cold = emitter->cold;
    const int place = emitter->scratch[TEMPORARY];
    const struct memory count = memory_indexed(NO_REGISTER, place, 4, 8 * access->is_write - 4 * 3);
    emit_shift(cold, OP_ROL, 8, place, 2);
    emit_arithmetic_register(cold, OP_CMP, 8, place, 4 * (int32_t)access->room);
    uint8_t *is_no_hit = emit_skip_if(cold, IF_NOT_BELOW);
    emit_arithmetic(cold, OP_ADD, 8, place, IN_SLOT(emitter, shared_counts));
    emit_arithmetic_constant(cold, OP_CMP, 8, count, 0);
    uint8_t *is_first = emit_skip_if(cold, IF_EQUAL);
    emit_arithmetic_constant(cold, OP_ADD, 8, count, 1);
    emit_jump(cold, counted);
    emit_land(cold, is_first);
    emit_arithmetic(cold, OP_SUB, 8, place, IN_SLOT(emitter, shared_counts));
    emit_land(cold, is_no_hit);
    emit_shift(cold, OP_ROR, 8, place, 2);
}

// With the address in the first scratch register.
static void emit_probe(struct emitter *emitter, const struct planned_access *access, bool is_on_stack)
{
    struct area *code = emitter->code, *cold = emitter->cold;
    const int address = emitter->scratch[TEMPORARY];
    const struct probed_access probed = probed_access_of(access);
    emit_guess(emitter, code);
    emit_arithmetic(code, OP_SUB, 8, address, IN_SLOT(emitter, base));
    emit_align_jump(code, 4 + JUMP_IF_SIZE);
    emit_arithmetic_register(code, OP_CMP, 8, address, (int32_t)access->room);
    emit_jump_if(code, IF_NOT_BELOW, cold->at);
    const uint8_t *hit = code->at;
    emit_arithmetic_constant(code, OP_ADD, 8, memory_plus(IN_SLOT(emitter, accesses), 8L * access->is_write), 1);
    if (access->room && access->size >= SHORTEST_VECTOR)
        emit_second_line(emitter, access, hit);
    if (access->size <= SHORTEST_VECTOR && !is_on_stack)
        emit_shared_hit(emitter, access, code->at);
    emit_load_time(emitter, code, access->position);
    emit_store(code, 8, IN_SLOT(emitter, used), address);
    emit_arithmetic(cold, OP_ADD, 8, address, IN_SLOT(emitter, base));
    emit_quick_call(emitter, shared_cell_of(emitter->thread)->access_routine, &probed, sizeof probed, code->at);
}

// For the access of the instruction at `index`, which may be a later one.
static void emit_address(struct emitter *emitter, unsigned index, const struct access *access)
{
    const struct instruction *instructions = emitter->source->instructions;
    const int address = emitter->scratch[TEMPORARY];
    struct memory memory = operand_memory(emitter, &instructions[index], access->operand);
    for (unsigned i = emitter->index; memory.base == RSP && i < index; i++)
        memory.displacement += moves_stack_by_constant(&instructions[i]) ? instructions[i].stack_change : 0;
    emit_lea(emitter->code, 8, address, emitter_reachable(emitter, memory, address));
}

// The probes that are placed ahead of the current instruction.
static void emit_probes(struct emitter *emitter, const struct replay_plan *plan)
{
    const struct block_access *described = emitter->block->profile->accesses;
    for (unsigned next = 0; next < plan->access_count && plan->accesses[next].probed_before <= emitter->index;) {
        unsigned index = described[next].instruction;
        const struct instruction *instruction = &emitter->source->instructions[index];
        for (const struct access *access = instruction->accesses;
             access < instruction->accesses + instruction->access_count; access++) {
            unsigned count = traced_access_count(instruction, access);
            const struct planned_access *planned = &plan->accesses[next];
            next += count;
            if (!count || planned->probed_before != emitter->index)
                continue;
            emitter_free_flags(emitter);
            if (access->shape == SHAPE_GATHER)
                emit_save_lanes(emitter, access);
            for (unsigned lane = 0; lane < count; lane++) {
                if (access->shape == SHAPE_GATHER)
                    emit_active_lane_address(emitter, access, lane);
                else
                    emit_address(emitter, index, access);
                emit_probe(emitter, planned + lane, operand_memory(emitter, instruction, access->operand).base == RSP);
            }
        }
    }
}

// Nothing else is fetched while a block loops, so its lines keep their ages.
static void at_loop_entry(struct emitter *emitter)
{
    const struct replay_plan *plan = plan_of(emitter);
    if (plan && plan->loop)
        strided_loop_emit_entry(emitter, plan->loop);
    if (!plan || is_deferred(plan))
        return;
    emit_add_to(emitter, &inline_state_of(emitter->thread)->now, plan->duration);
    emit_fetches(emitter, plan);
}

static void at_loop_exit(struct emitter *emitter)
{
    if (plan_of(emitter) && plan_of(emitter)->loop)
        strided_loop_emit_exit(emitter, plan_of(emitter)->loop);
}

// Both versions of the block must hold the same registers wherever one may move to the other.
static void at_instruction_start(struct emitter *emitter)
{
    if (plan_of(emitter))
        emitter_scratch(emitter, SECOND);
}

static void before_instruction(struct emitter *emitter)
{
    const struct replay_plan *plan = plan_of(emitter);
    if (!plan || is_deferred(plan))
        return;
    struct inline_state *state = inline_state_of(emitter->thread);
    if (emitter->index == opening_of(emitter->block, plan)) {
        emitter_scratch(emitter, TEMPORARY);
        emitter_free_flags(emitter);
        emit_add_to(emitter, &state->now, plan->duration);
        emit_add_to(emitter, &state->references.reads, (uint32_t)plan->references);
        emit_add_to(emitter, &state->references.writes, plan->references >> 32);
        if (!emitter->loops)
            emit_fetches(emitter, plan);
        else if (plan->loop)
            strided_loop_emit_round(emitter, plan->loop);
    }
    emit_probes(emitter, plan);
    if (emitter->block->repetition && emitter->instruction == source_last(emitter->source))
        emit_repetition_start(emitter);
}

static void after_instruction(struct emitter *emitter)
{
    if (plan_of(emitter) && emitter->block->repetition && emitter->instruction == source_last(emitter->source))
        emit_repetition_end(emitter, service_simulate_repetition);
}

const struct instrumenter arch_cache_instrumenter = {
    .survey = survey,
    .emit = {[AT_PLANNING] = plan_block,
             [AT_LOOP_ENTRY] = at_loop_entry,
             [AT_INSTRUCTION_START] = at_instruction_start,
             [BEFORE_INSTRUCTION] = before_instruction,
             [AFTER_INSTRUCTION] = after_instruction,
             [AT_LOOP_EXIT] = at_loop_exit},
    .left_early = left_early,
    .emit_routines = emit_routines,
};
