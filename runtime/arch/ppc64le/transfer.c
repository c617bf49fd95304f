// Links, indirect lookups, prefixes, hooks and calls to the runtime. None of this changes a register of the guest's.
//
// LR and CTR always hold guest addresses. So a call sets LR and jumps, and a return is looked up as any other indirect
// branch is.
#include "runtime/arch/ppc64le/emit_block.h"
#include "runtime/core/module.h"

// The trampolines find a record's offset from the cache's base in r12, and the guest's r12 spilled.
static void emit_record_offset(struct emitter *emitter, const void *record)
{
    emit_constant(emitter->code, R12, (const uint8_t *)record - emitter->engine->cache.base);
}

void arch_emit_call(struct emitter *emitter, struct service service)
{
    struct area *code = emitter->code;
    struct registers *registers = &emitter->engine->thread->registers;
    struct service *copy = cache_data(emitter->engine, sizeof *copy);
    *copy = service;
    copy->pc = emitter->pc;
    copy->mode = emitter->mode;
    copy->event_register = emitter->scratch[TRACE_POINTER];
    copy->event_size = emitter->event_size;
    emit_std(code, R12, variable(emitter, &registers->gpr[R12]));
    emit_mfspr(code, R12, SPR_LR);
    emit_std(code, R12, variable(emitter, &registers->lr));
    emit_record_offset(emitter, copy);
    emit_bl(code, emitter->engine->arch.call_service);
}

void arch_emit_service(struct engine *engine, const struct service *service)
{
    struct emitter emitter = emitter_start(engine, service->pc, service->mode);
    arch_emit_call(&emitter, *service);
    emitter_finish(&emitter);
}

static void emit_exit_from(struct emitter *emitter, struct exit exit, const uint8_t *patch)
{
    struct engine *engine = emitter->engine;
    struct exit *record = (struct exit *)engine->cache.cold.at;
    engine->cache.cold.at += sizeof *record;
    *record = exit;
    record->patch_offset = patch - engine->cache.base;
    emit_std(emitter->code, R12, variable(emitter, &engine->thread->registers.gpr[R12]));
    emit_record_offset(emitter, record);
    emit_b(emitter->code, engine->arch.exit);
}

void emit_exit(struct emitter *emitter, struct exit exit)
{
    emit_exit_from(emitter, exit, emitter->code->at);
}

static struct exit link_exit(struct destination destination)
{
    return (struct exit){EXIT_LINK, destination.mode, destination.entry, .pc = destination.pc};
}

void emit_link(struct emitter *emitter, struct destination destination)
{
    const struct fragment *fragment = fragment_find(emitter->engine, destination);
    emit_release(emitter);
    if (fragment)
        emit_b(emitter->code, fragment->code);
    else
        emit_exit(emitter, link_exit(destination));
}

void arch_emit_link(struct engine *engine, struct destination destination)
{
    struct emitter emitter = emitter_start(engine, destination.pc, destination.mode);
    emit_link(&emitter, destination);
    emitter_finish(&emitter);
}

// A function's global entry works out its TOC from its own address in r12.
void arch_emit_redirect(struct engine *engine, struct destination destination, bool has_entered_mode)
{
    struct emitter emitter = emitter_start(engine, destination.pc, destination.mode);
    if (has_entered_mode)
        arch_emit_call(&emitter, (struct service){.function = service_keep_toc});
    emit_constant(emitter.code, R12, destination.pc);
    emit_link(&emitter, destination);
    emitter_finish(&emitter);
}

bool arch_drop_last_jump(struct engine *engine, uint8_t *patch)
{
    (void)engine;
    (void)patch;
    return false;
}

void arch_divert(struct engine *engine, const struct fragment *fragment)
{
    const uint8_t *way_out = engine->cache.lookup_miss;
    if (!entry_is_indirect(fragment->destination.entry)) {
        struct emitter emitter = emitter_start(engine, fragment->destination.pc, fragment->destination.mode);
        emit_exit_from(&emitter, link_exit(fragment->destination), fragment->code);
        emitter_finish(&emitter);
        way_out = emitter.start;
    }
    arch_patch_jump(fragment->code, way_out);
}

void emit_set_lookup_target(struct emitter *emitter, enum spr from)
{
    int target = emitter_scratch(emitter, ADDRESS);
    emit_mfspr(emitter->code, target, from);
    emit_clrrdi(emitter->code, target, target, 2);
    emit_std(emitter->code, target, variable(emitter, &emitter->engine->arch.lookup_target));
}

// With the key in VALUE. The slot is the one that arch_lookup_slot() gives.
static void emit_table_jump(struct emitter *emitter)
{
    _Static_assert(LOOKUP_TABLE_SIZE == 1 << 16, "the mask below has 16 bits");
    struct engine *engine = emitter->engine;
    struct area *code = emitter->code;
    int slot = emitter_scratch(emitter, ADDRESS), value = emitter->scratch[VALUE];
    emit_ld(code, slot, variable(emitter, &engine->arch.lookup_target));
    emit_mulli(code, value, value, LOOKUP_KEY_STRIDE);
    emit_add(code, slot, slot, value);
    emit_rlwinm(code, slot, slot, 1, 13, 28);
    emit_ld(code, value, variable(emitter, (const void *)&engine->cache.lookup_table));
    emit_ldx(code, value, value, slot);
    emit_mtspr(code, SPR_TAR, value);
    emit_release(emitter);
    emit_btar(code);
}

void emit_lookup(struct emitter *emitter, enum entry entry)
{
    emit_set(emitter, 4, &emitter->engine->transfer.lookup_key, lookup_key(emitter->mode, entry));
    emit_table_jump(emitter);
}

// A return from the frame that entered a mode, or from above it, ends that mode.
void emit_return(struct emitter *emitter)
{
    struct engine *engine = emitter->engine;
    struct area *code = emitter->code;
    bool is_mpi = mode_is_mpi(emitter->mode);
    if (emitter->mode == MODE_PROGRAM) {
        emit_lookup(emitter, ENTRY_RETURN);
        return;
    }
    emit_set(emitter, 4, &engine->transfer.lookup_key, lookup_key(emitter->mode, ENTRY_RETURN));
    int limit = emitter_scratch(emitter, ADDRESS), key = emitter->scratch[VALUE];
    emit_save_conditions(emitter);
    emit_ld(code, limit,
            variable(emitter, is_mpi ? &engine->modes.exit_stack_pointer : &engine->modes.unchecked_stack_pointer));
    emit_cmpld(code, R1, limit);
    uint8_t *nested = emit_skip_if(code, IF_LESS);
    if (is_mpi) {
        arch_emit_call(emitter, (struct service){.function = service_return_from_mode});
        emit_load(code, 4, key, variable(emitter, &engine->transfer.lookup_key));
    } else {
        emit_load(code, 4, key, variable(emitter, &engine->modes.unchecked_return_key));
        emit_store(code, 4, key, variable(emitter, &engine->transfer.lookup_key));
    }
    emit_land(code, nested);
    emit_restore_conditions(emitter);
    emit_table_jump(emitter);
}

// The rest of a call or a jump, after its struct trace_mark. Returns the event's size.
static size_t emit_transfer_words(struct emitter *emitter, enum trace_event event)
{
    static const int arguments[] = {ARCH_ARGUMENT_REGISTERS};
    struct area *code = emitter->code;
    int next = emitter->scratch[ADDRESS], value = emitter->scratch[VALUE];
    size_t size = sizeof(struct trace_transfer);
    if (event == TRACE_CALL)
        emit_mfspr(code, value, SPR_LR);
    else
        emit_ld(code, value, variable(emitter, &emitter->engine->transfer.jump_site));
    emit_std(code, value, memory_at(next, offsetof(struct trace_transfer, site)));
    for (size_t i = 0; probes.call_arguments && i < COUNT_OF(arguments); i++, size += 8)
        emit_std(code, arguments[i], memory_at(next, (int64_t)size));
    return size;
}

void emit_trace_event(struct emitter *emitter, enum trace_event event, uint64_t payload, int stack_offset)
{
    struct thread *thread = emitter->engine->thread;
    struct area *code = emitter->code;
    int next = emitter_scratch(emitter, ADDRESS), value = emitter_scratch(emitter, VALUE);
    emit_ld(code, next, variable(emitter, (const void *)&thread->trace_next));
    emit_constant(code, value, payload << TRACE_EVENT_BITS | event);
    emit_std(code, value, memory_at(next, offsetof(struct trace_mark, head)));
    if (stack_offset)
        emit_addi(code, value, R1, stack_offset);
    emit_std(code, stack_offset ? value : R1, memory_at(next, offsetof(struct trace_mark, stack_pointer)));
    emit_ld(code, value, variable(emitter, thread->instruction_counters));
    emit_std(code, value, memory_at(next, offsetof(struct trace_mark, instructions)));
    bool is_transfer = event == TRACE_CALL || event == TRACE_JUMP;
    size_t size = is_transfer ? emit_transfer_words(emitter, event) : sizeof(struct trace_mark);
    emit_addi(code, next, next, (int64_t)size);
    emit_std(code, next, variable(emitter, (const void *)&thread->trace_next));

    emit_save_conditions(emitter);
    emit_ld(code, value, variable(emitter, (const void *)&thread->trace_limit));
    emit_cmpld(code, next, value);
    uint8_t *has_room = emit_skip_if(code, IF_LESS);
    arch_emit_call(emitter, (struct service){.function = service_drain});
    emit_land(code, has_room);
    emit_restore_conditions(emitter);
}

// Another target may share the table's slot.
static void emit_target_check(struct emitter *emitter)
{
    struct area *code = emitter->code;
    int target = emitter_scratch(emitter, ADDRESS), own = emitter_scratch(emitter, VALUE);
    emit_save_conditions(emitter);
    emit_ld(code, target, variable(emitter, &emitter->engine->arch.lookup_target));
    emit_constant(code, own, emitter->pc);
    emit_cmpld(code, target, own);
    uint8_t *matches = emit_skip_if(code, IF_EQUAL);
    emit_restore_conditions(emitter);
    emit_release(emitter);
    emit_b(code, emitter->engine->cache.lookup_miss);
    emit_land(code, matches);
    emit_restore_conditions(emitter);
}

void arch_emit_prefix(struct engine *engine, const struct prefix *prefix)
{
    struct emitter emitter = emitter_start(engine, prefix->destination.pc, prefix->destination.mode);
    if (entry_is_indirect(prefix->destination.entry))
        emit_target_check(&emitter);
    if (prefix->has_event)
        emit_trace_event(&emitter, prefix->event, prefix->function, 0);
    instrumenters_emit_entry(&emitter, prefix->entry_probes);
    emit_release(&emitter);
    // Every entry keeps room of its own for arch_divert().
    if (emitter.code->at == emitter.start)
        emit_word(emitter.code, NOP);
    emitter_finish(&emitter);
}

// Returns the branch that skips what follows unless the hook's answer leads there.
static uint8_t *emit_route_test(struct emitter *emitter, enum hook_action route)
{
    emit_cmpldi(emitter->code, emitter->scratch[VALUE], route);
    uint8_t *other = emit_skip_if(emitter->code, IF_NOT_EQUAL);
    emit_restore_conditions(emitter);
    return other;
}

void arch_emit_hook(struct engine *engine, const struct service *hook, struct destination run,
                    struct destination unchecked)
{
    struct emitter emitter = emitter_start(engine, hook->pc, hook->mode);
    struct area *code = emitter.code;
    const struct module *module = module_at(run.pc);
    if (run.pc && run.pc != hook->pc)
        emit_constant(code, R12, run.pc);
    arch_emit_call(&emitter, *hook);
    emitter_hold_for_probes(&emitter);
    emit_save_conditions(&emitter);
    emit_load(code, 1, emitter.scratch[VALUE], variable(&emitter, &engine->hooks.route));

    uint8_t *other = emit_route_test(&emitter, HOOK_RETURN);
    emit_set_lookup_target(&emitter, SPR_LR);
    emit_return(&emitter);
    emit_land(code, other);

    other = emit_route_test(&emitter, HOOK_RUN_UNCHECKED);
    emit_link(&emitter, unchecked);
    emit_land(code, other);

    other = emit_route_test(&emitter, HOOK_RUN);
    if (module && is_function_entry(module, run.pc))
        instrumenters_emit_entry(&emitter, instrumenters_wanting_entry(engine->thread, run));
    emit_link(&emitter, run);
    emit_land(code, other);

    emit_restore_conditions(&emitter);
    emit_release(&emitter);
    emit_exit(&emitter, (struct exit){.reason = EXIT_HOOK, .pc = hook->pc});
    emitter_finish(&emitter);
}

void arch_make_exact(struct thread *thread, enum entry entry)
{
    (void)thread;
    (void)entry;
}

void arch_prepare_entry(struct thread *thread, struct destination destination)
{
    thread->engine->arch.lookup_target = destination.pc;
    thread->engine->transfer.lookup_key = lookup_key(destination.mode, destination.entry);
}
