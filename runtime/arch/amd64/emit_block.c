// Copies a block's instructions into the cache, with its probes between them, and rewrites the one that ends it.
#include "runtime/arch/amd64/emit_block.h"
#include "runtime/arch/amd64/decode.h"
#include "runtime/arch/amd64/trap_flag.h"

// Indirect branches and the saving of flags need these for themselves.
enum { RESERVED_REGISTERS = 1U << RAX | 1U << RCX | 1U << RSP | 1U << R11, MOST_TRACED_ACCESSES = 200 };

static uint32_t free_registers(const struct block_source *source)
{
    uint32_t used = RESERVED_REGISTERS;
    for (unsigned i = 0; i < source->count; i++)
        used |= source->instructions[i].gprs_used;
    return ~used & 0xffff;
}

bool arch_block_has_room(const struct block_source *source)
{
    if (!TOOLS_LISTEN(instrumenter) && !source->counts && !source->may_change)
        return true;
    if (__builtin_popcount(free_registers(source)) < 1 + follows_accesses(source))
        return false;
    unsigned accesses = 0;
    for (unsigned i = 0; i < source->count && follows_accesses(source); i++)
        for (unsigned j = 0; j < source->instructions[i].access_count; j++)
            accesses += traced_access_count(&source->instructions[i], &source->instructions[i].accesses[j]);
    return accesses <= MOST_TRACED_ACCESSES;
}

bool arch_block_must_end(const struct instruction *instruction)
{
    ZydisMnemonic mnemonic = instruction->arch.decoded.mnemonic;
    return instruction->flow != FLOW_NEXT || instruction->stack_effect == STACK_LOADED ||
           (instruction->access_count && instruction->accesses[0].shape == SHAPE_REPEATED) ||
           instruction->arch.decoded.meta.category == ZYDIS_CATEGORY_INTERRUPT || mnemonic == ZYDIS_MNEMONIC_UD2 ||
           mnemonic == ZYDIS_MNEMONIC_HLT || loads_gs_selector(instruction) || may_set_trap_flag(instruction);
}

// Registers that calls may clobber come first: their values are the least likely to be needed soon.
static void choose_scratch(struct code_block *block, const struct block_source *source)
{
    static const uint8_t preferred[] = {R10, R9, R8, R15, R14, R13, RSI, RDI, RDX, R12, RBX, RBP};
    uint32_t available = free_registers(source);
    unsigned chosen = 0;
    for (size_t i = 0; i < COUNT_OF(preferred) && chosen < COUNT_OF(block->arch.scratch); i++)
        if (available >> preferred[i] & 1)
            block->arch.scratch[chosen++] = preferred[i];
}

// The clean version enters the precise one with its first scratch register spilled.
void arch_start_block(struct emitter *emitter)
{
    choose_scratch(emitter->block, emitter->source);
    emitter->scratch = emitter->block->arch.scratch;
    emitter->arch.state = emitter->precise ? SITE_SCRATCH_0 : 0;
    if (emitter->source->traces_accesses)
        emitter->event_size = 8 * trace_block_words(emitter->block->profile);
}

// Saved flags come back before an instruction that reads or keeps any that are live.
static void settle_flags(struct emitter *emitter)
{
    const struct instruction *instruction = emitter->instruction;
    const ZydisAccessedFlags *flags = instruction->arch.decoded.cpu_flags;
    if (!emitter->source->live_flags[emitter->index])
        emitter->arch.state &= ~SITE_FLAGS;
    else if (emitter->precise || instruction->flow != FLOW_NEXT ||
             (flags && (flags->tested | flags->modified | flags->set_0 | flags->set_1 | flags->undefined)))
        emitter_restore_flags(emitter);
}

static struct destination destination_at(const struct emitter *emitter, uint64_t pc, enum entry entry)
{
    return (struct destination){pc, emitter->source->destination.mode, entry};
}

static void link_taken(struct emitter *emitter, uint8_t *patch)
{
    const struct block_source *source = emitter->source;
    uint64_t target = source_last(source)->target;
    if (emitter->arch.loop_head)
        arch_patch_jump(patch, emitter->arch.loop_head);
    else
        link_to(emitter->engine, patch, destination_at(emitter, target, source->taken_entry));
}

static void link_next(struct emitter *emitter)
{
    if (emitter->loops)
        instrumenters_emit(emitter, AT_LOOP_EXIT);
    emit_loop_count_end(emitter, emitter->code);
    emitter_release_scratch(emitter, emitter->arch.state & SITE_LOOP_COUNT ? SITE_SCRATCH_1 : 0);
    enum entry entry = may_set_trap_flag(source_last(emitter->source)) ? ENTRY_STOP : ENTRY_DIRECT;
    arch_emit_link(emitter->engine, destination_at(emitter, source_end(emitter->source), entry));
}

int branch_condition(const struct instruction *instruction)
{
    uint8_t opcode = instruction->arch.decoded.opcode;
    return opcode >= 0xe0 ? -1 : opcode & 0xf;
}

uint8_t *emit_counting_branch(struct emitter *emitter)
{
    emit_bytes(emitter->code, guest_bytes(emitter), emitter->instruction->length);
    return emitter->code->at;
}

static void emit_branch(struct emitter *emitter)
{
    struct area *code = emitter->code;
    int condition = branch_condition(emitter->instruction);
    if (condition >= 0) {
        link_taken(emitter, emit_jump_if(code, condition, NULL));
        link_next(emitter);
        return;
    }
    uint8_t *taken = emit_counting_branch(emitter);
    link_next(emitter);
    emit_land(code, taken);
    link_taken(emitter, emit_jump(code, NULL));
}

// Blocks can overlap, but a return is predicted only if it lands after the very call that ran, so they share one.
static void emit_guest_call(struct emitter *emitter)
{
    struct engine *engine = emitter->engine;
    struct area *code = emitter->code;
    const struct instruction *call = emitter->instruction;
    struct destination site = destination_at(emitter, source_end(emitter->source), ENTRY_CALL_SITE);
    struct fragment *shared = fragment_find(engine, site);
    if (shared && fragment_start(shared) == call->address && !emitter->source->may_change) {
        emit_jump(code, shared->code);
        return;
    }
    uint8_t *start = code->at;
    emitter_add_site(emitter, 0, 0);
    emit_push_constant(code, site.pc);
    emitter_add_site(emitter, SITE_PUSHED, 0);
    if (call->flow == FLOW_CALL)
        link_to(engine, emit_call(code, NULL), destination_at(emitter, call->target, ENTRY_CALL));
    else
        emit_call_through(code, emit_lookup(engine, code, lookup_key(site.mode, ENTRY_INDIRECT_CALL)));
    if (!shared) {
        fragment_add(engine, site, start, call->address, site.pc)->landing = code->at;
        // The slot may be older than this call, and would then lead every return past its landing.
        engine->cache.lookup_table[arch_lookup_slot(lookup_key(site.mode, ENTRY_RETURN), site.pc)] =
            engine->cache.lookup_miss;
    }
    emit_jump(code, engine->cache.lookup_miss);
}

static void emit_load_target(struct emitter *emitter)
{
    const struct instruction *instruction = emitter->instruction;
    const ZydisDecodedOperand *operand = &instruction->arch.operands[0];
    struct area *code = emitter->code;
    emit_lookup_spill(emitter->engine, code);
    emitter->arch.state |= SITE_LOOKUP;
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        emit_move(code, RCX, gpr_of(operand->reg.value));
        return;
    }
    struct memory memory = emitter_reachable(emitter, operand_memory(emitter, instruction, 0), RCX);
    emitter_add_site(emitter, 0, 0);
    emit_load(code, 8, RCX, memory);
}

static void emit_mark_event(struct emitter *emitter, enum trace_event event)
{
    emit_lookup_spill(emitter->engine, emitter->code);
    emit_trace_mark(emitter->engine, event);
    emit_lookup_restore(emitter->engine, emitter->code);
}

// The first entry of a PLT pushes the object's identity and jumps to the resolver.
static bool enters_resolver(const struct block_source *source)
{
    return source->in_plt && source->count >= 2 && source_last(source)->flow == FLOW_INDIRECT_JUMP &&
           source_last(source)[-1].arch.decoded.mnemonic == ZYDIS_MNEMONIC_PUSH;
}

static void emit_exit_for(struct emitter *emitter, enum exit_reason reason)
{
    const struct instruction *instruction = emitter->instruction;
    struct exit exit = {reason, emitter->source->destination.mode, instruction->length, .pc = instruction->address};
    emit_jump(emitter->code, emit_exit_stub(emitter->engine, exit, NULL));
}

static void emit_transfer(struct emitter *emitter)
{
    struct engine *engine = emitter->engine;
    struct area *code = emitter->code;
    const struct block_source *source = emitter->source;
    const struct instruction *last = source_last(source);
    switch ((enum flow)last->flow) {
    case FLOW_NEXT:
        if (source->traces_accesses && emitter->block->repetition)
            emit_repetition_end(emitter, service_repetition);
        if (source->traces_calls && may_switch_stacks(source, emitter->index))
            emit_mark_event(emitter, TRACE_SWITCH);
        link_next(emitter);
        break;
    case FLOW_JUMP:
        emit_align_jump(code, JUMP_SIZE);
        link_taken(emitter, emit_jump(code, NULL));
        break;
    case FLOW_BRANCH:
        emit_branch(emitter);
        break;
    case FLOW_CALL:
    case FLOW_INDIRECT_CALL:
        emit_guest_call(emitter);
        break;
    case FLOW_INDIRECT_JUMP:
        emit_jump_through(code, emit_lookup(engine, code, lookup_key(source->destination.mode, source->taken_entry)));
        break;
    case FLOW_RETURN:
        // Nothing but the two registers has changed when the first access to the stack is made.
        emitter_add_site(emitter, SITE_LOOKUP, 0);
        emit_guest_return(engine, code, source->destination.mode, last->stack_change - 8);
        break;
    case FLOW_SYSCALL:
        emit_exit_for(emitter, EXIT_SYSCALL);
        break;
    case FLOW_CLIENT_REQUEST:
        emit_exit_for(emitter, EXIT_CLIENT_REQUEST);
        break;
    case FLOW_EMULATED:
        emit_exit_for(emitter, EXIT_EMULATE);
        break;
    }
}

void arch_emit_ending(struct emitter *emitter)
{
    const struct block_source *source = emitter->source;
    enum flow flow = source_last(source)->flow;
    if (flow == FLOW_RETURN)
        instrumenters_emit(emitter, AT_RETURN);
    if (flow != FLOW_NEXT)
        settle_flags(emitter);
    emitter_restore_flags(emitter);
    if (flow == FLOW_INDIRECT_JUMP || flow == FLOW_INDIRECT_CALL)
        emit_load_target(emitter);
    emit_block_event_end(emitter);
    emitter_release_scratch(emitter, emitter->arch.loop_state);
    if (source->traces_calls && enters_resolver(source)) {
        emit_store(emitter->code, 8, variable(&emitter->engine->arch.borrowed), RCX);
        emit_trace_mark(emitter->engine, TRACE_RESOLVER);
        emit_load(emitter->code, 8, RCX, variable(&emitter->engine->arch.borrowed));
    }
    if (source->notes_jump_site)
        emit_store_64(emitter->code, variable(&emitter->engine->transfer.jump_site), source_end(source));
    emit_transfer(emitter);
}

void arch_emit_self_check(struct emitter *emitter)
{
    const struct block_source *source = emitter->source;
    struct engine *engine = emitter->engine;
    emitter_free_flags(emitter);
    int scratch = emitter_scratch(emitter, TEMPORARY);
    const uint8_t *stale = engine->cache.cold.at;
    emitter_emit_flags_restore(emitter, &engine->cache.cold);
    emit_load(&engine->cache.cold, 8, scratch, variable(&engine->arch.scratch[TEMPORARY]));
    emit_exit_stub(engine, (struct exit){.reason = EXIT_STALE, .block = emitter->block}, NULL);

    emit_move_constant(emitter->code, scratch, source->destination.pc);
    size_t size = source_end(source) - source->destination.pc;
    for (size_t done = 0, piece = 0; done < size; done += piece) {
        // The guest may have asked the processor to check alignment.
        piece = size - done >= 4 && (source->destination.pc + done) % 4 == 0 ? 4 : 1;
        int32_t expected = 0;
        memcpy(&expected, source->bytes + done, piece);
        emit_arithmetic_constant(emitter->code, OP_CMP, piece, memory_at(scratch, (int64_t)done), expected);
        emit_jump_if(emitter->code, IF_NOT_EQUAL, stale);
    }
}

// Protecting the page takes the thread out of the block here. A processor may hold up a load behind a store at the same
// offset in another page, and programs keep their busiest data at the starts of pages. So the poll reads where it can,
// and otherwise writes at an odd place.
void arch_emit_poll(struct emitter *emitter)
{
    const int read_offset = 0x700, write_offset = 0xb7c;
    const uint8_t *page = emitter->engine->cache.base;
    emitter_add_site(emitter, 0, 0);
    if (emitter->source->live_flags[emitter->index])
        emit_store(emitter->code, 4, variable(page + write_offset), RSP);
    else
        emit_test(emitter->code, 4, variable(page + read_offset), RSP);
}

void arch_emit_pause(struct emitter *emitter)
{
    emitter_add_site(emitter, 0, 0);
    emit_store(emitter->code, 4, variable(emitter->engine->cache.pause_page), RSP);
}

void arch_emit_loop_head(struct emitter *emitter)
{
    if (emitter->needs_scratch || follows_accesses(emitter->source))
        emitter_scratch(emitter, TEMPORARY);
    if (follows_accesses(emitter->source))
        emitter_scratch(emitter, TRACE_POINTER);
    instrumenters_emit(emitter, AT_LOOP_ENTRY);
    emit_loop_count_start(emitter);
    emitter->arch.loop_state = emitter->arch.state;
    emit_align_loop(emitter->code);
    emitter->arch.loop_head = emitter->code->at;
}

void arch_emit_precise_entry(struct emitter *emitter)
{
    emitter_restore_flags(emitter);
}

static bool may_fuse_with_branch(const struct emitter *emitter)
{
    const struct instruction *last = source_last(emitter->source);
    return emitter->instruction + 1 == last && last->flow == FLOW_BRANCH && last[-1].flags_written &&
           emitter->arch.state == emitter->arch.loop_state;
}

void arch_emit_instruction(struct emitter *emitter)
{
    settle_flags(emitter);
    if (may_fuse_with_branch(emitter))
        emit_align_jump(emitter->code, emitter->instruction->length + JUMP_IF_SIZE);
    emit_copy(emitter);
    if (emitter->arch.spare.replaced_by == emitter->index)
        emitter->arch.spare = (struct spare_vector){0};
}
