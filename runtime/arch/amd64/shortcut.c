// The ends of each shortcut, and the calls to them. See shortcut.h.
//
// The word below the guest's stack pointer is dead after a call or a return, and translated code has just written it,
// so those shortcuts are called on the guest's stack. A jump may leave the red zone in use, so its shortcut is not.
#include "runtime/arch/amd64/shortcut.h"

#include "runtime/arch/amd64/transfer.h"
#include "runtime/core/calls/observer.h"
#include "runtime/core/services.h"

// What the trace takes before it is drained for the shortcuts' sake. Where one event is unusual, as in start-up code,
// the next often are too, and draining costs as much as replaying a dozen.
enum { TRACED_WORDS = 96 };

void shortcut_load_stack_pointer(const struct shortcut *shortcut, struct area *code, int reg)
{
    if (shortcut->event == TRACE_JUMP)
        emit_load(code, 8, reg, variable(&shortcut->thread->engine->arch.jump_stack_pointer));
    else
        emit_lea(code, 8, reg, memory_at(RSP, shortcut->event == TRACE_CALL ? ARCH_CALL_PUSH : 0));
}

void shortcut_load_instructions(const struct shortcut *shortcut, struct area *code, int reg)
{
    emit_load(code, 8, reg, variable(shortcut->thread->instruction_counters));
    for (unsigned i = 1; i < ARCH_INSTRUCTION_COUNTERS; i++)
        emit_arithmetic(code, OP_ADD, 8, reg, variable(&shortcut->thread->instruction_counters[i]));
}

static void emit_beginning(struct engine *engine, const struct shortcut *shortcut, bool keeps_flags)
{
    struct arch_engine *arch = &engine->arch;
    if (shortcut->event != TRACE_RETURN || keeps_flags)
        emit_store(shortcut->code, 8, variable(&arch->shortcut_rax), RAX);
    if (shortcut->event != TRACE_RETURN)
        emit_store(shortcut->code, 8, variable(&arch->shortcut_rdx), RDX);
    if (keeps_flags)
        emit_flags_to_ax(shortcut->code);
    if (keeps_flags && shortcut->event != TRACE_RETURN)
        emit_store(shortcut->code, 8, variable(&arch->flags), RAX);
    emit_arithmetic_constant(shortcut->code, OP_CMP, 4, variable(&engine->thread->trace_next),
                             (int32_t)(uint64_t)engine->trace);
    emit_jump_if(shortcut->code, IF_NOT_EQUAL, shortcut->give_up);
}

static void emit_end(struct engine *engine, struct area *code, enum trace_event event, bool keeps_flags)
{
    struct arch_engine *arch = &engine->arch;
    if (keeps_flags && event != TRACE_RETURN)
        emit_load(code, 8, RAX, variable(&arch->flags));
    if (keeps_flags)
        emit_flags_from_ax(code);
    if (event != TRACE_RETURN || keeps_flags)
        emit_load(code, 8, RAX, variable(&arch->shortcut_rax));
    if (event != TRACE_RETURN)
        emit_load(code, 8, RDX, variable(&arch->shortcut_rdx));
    emit_lookup_restore(engine, code);
    emit_ret(code);
}

static void emit_way_to_trace(struct engine *engine, const struct shortcut *shortcut, bool keeps_flags)
{
    struct area *cold = shortcut->cold;
    struct thread *thread = engine->thread;
    bool is_return = shortcut->event == TRACE_RETURN;
    emit_load(cold, 8, R11, variable(&thread->trace_next));
    emit_lea(cold, 8, RCX, memory_indexed(NO_REGISTER, SHORTCUT_PAYLOAD, 1 << TRACE_EVENT_BITS, shortcut->event));
    emit_store(cold, 8, memory_at(R11, offsetof(struct trace_mark, head)), RCX);
    shortcut_load_stack_pointer(shortcut, cold, RCX);
    emit_store(cold, 8, memory_at(R11, offsetof(struct trace_mark, stack_pointer)), RCX);
    shortcut_load_instructions(shortcut, cold, RCX);
    emit_store(cold, 8, memory_at(R11, offsetof(struct trace_mark, instructions)), RCX);
    if (!is_return) {
        emit_load(cold, 8, RCX, shortcut->site);
        emit_store(cold, 8, memory_at(R11, offsetof(struct trace_transfer, site)), RCX);
    }
    emit_lea(cold, 8, R11, memory_at(R11, is_return ? sizeof(struct trace_mark) : sizeof(struct trace_transfer)));
    emit_store(cold, 8, variable(&thread->trace_next), R11);

    emit_arithmetic(cold, OP_CMP, 8, R11, variable(&thread->trace_limit));
    uint8_t *is_full = emit_skip_if(cold, IF_NOT_BELOW);
    emit_lea(cold, 8, RCX, variable(engine->trace + TRACED_WORDS));
    emit_compare(cold, R11, RCX);
    uint8_t *has_room = emit_skip_if(cold, IF_BELOW);
    emit_land(cold, is_full);
    emit_service_call(engine, cold, &(struct service){.function = service_drain});
    emit_land(cold, has_room);
    emit_end(engine, cold, shortcut->event, keeps_flags);
}

static uint8_t *emit_shortcut(struct engine *engine, const struct trace_observer *observer, enum trace_event event,
                              bool keeps_flags)
{
    struct area *code = &engine->cache.hot;
    struct shortcut shortcut = {
        .event = event,
        .thread = engine->thread,
        .code = code,
        .cold = &engine->cache.cold,
        .give_up = engine->cache.cold.at,
        .site = event == TRACE_CALL ? memory_at(RSP, ARCH_CALL_PUSH) : variable(&engine->transfer.jump_site),
    };
    emit_way_to_trace(engine, &shortcut, keeps_flags);
    uint8_t *entry = emit_align_routine(code);
    emit_beginning(engine, &shortcut, keeps_flags);
    shortcut.start = code->at;
    observer->emit_shortcut(&shortcut);
    emit_end(engine, code, event, keeps_flags);
    return entry;
}

void emit_shortcuts(struct engine *engine)
{
    FOR_EACH_TOOL (tool, observer)
        for (enum trace_event event = TRACE_CALL; tool->observer->emit_shortcut && event <= TRACE_RETURN; event++)
            for (int keeps_flags = 0; keeps_flags < 2; keeps_flags++)
                engine->arch.shortcuts[event - TRACE_CALL][keeps_flags] =
                    emit_shortcut(engine, tool->observer, event, keeps_flags);
}

void emit_shortcut_call(struct engine *engine, const struct prefix *prefix)
{
    struct area *code = &engine->cache.hot;
    struct arch_engine *arch = &engine->arch;
    emit_move_constant(code, SHORTCUT_PAYLOAD, prefix->function);
    if (prefix->event == TRACE_JUMP) {
        emit_store(code, 8, variable(&arch->jump_stack_pointer), RSP);
        emit_lea(code, 8, RSP, variable(&arch->jump_shortcut_stack + 1));
    }
    emit_call(code, arch->shortcuts[prefix->event - TRACE_CALL][prefix->needs_flags]);
    if (prefix->event == TRACE_JUMP)
        emit_load(code, 8, RSP, variable(&arch->jump_stack_pointer));
}
