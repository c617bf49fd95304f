// The dispatcher: deals with whatever made translated code leave, and finds the code to go on with.
#include "runtime/core/debugging.h"
#include "runtime/core/hook_table.h"
#include "runtime/core/port.h"
#include "runtime/core/rules.h"
#include "runtime/core/services.h"
#include "runtime/core/signals.h"
#include "runtime/core/system_calls.h"
#include "runtime/core/translate.h"
#include "runtime/core/world.h"

const struct debugging *debugging;

static struct destination where_thread_is(const struct thread *thread)
{
    return (struct destination){thread->registers.pc, thread->mode, ENTRY_DIRECT};
}

// Happens in the middle of a block, where the thread can neither stop nor empty its cache.
static void enter_precise(struct thread *thread, const struct exit *exit)
{
    struct engine *engine = thread->engine;
    struct code_block *block = exit->block;
    if (!block->precise && !translate_precise(thread, block))
        fatal("the code at 0x%lx changed while it was running", block->destination.pc);
    struct code_block *precise = block->precise;
    engine->transfer.resume =
        precise->code + (exit->detail == PRECISE_FROM_START ? 0 : precise->entry_offsets[exit->detail]);
    arch_patch_jump(engine->cache.base + exit->patch_offset, engine->transfer.resume);
    if (!cache_has_room(engine)) {
        engine->cache.wants_flush = true;
        poll_arm(engine);
    }
}

static struct destination continue_hook(struct thread *thread, uint64_t pc)
{
    struct engine *engine = thread->engine;
    const struct hook *hook = hook_find(pc);
    if (engine->hooks.action == HOOK_AGAIN_IN_HOST)
        hook_conclude(thread, hook->function(thread, hook->data));
    if (engine->hooks.action == HOOK_JUMP || (!hook->is_new_address && debugging_pass(thread) == HOLD_MOVED))
        return where_thread_is(thread);
    if (engine->hooks.action != HOOK_RETURN)
        return hook_continuation(hook, pc, thread->mode, engine->hooks.action);
    arch_return(thread);
    // A debugger knows nothing of an address that the runtime made up, so it gets the caller's.
    if (hook->is_new_address && debugging_pass(thread) == HOLD_MOVED)
        return where_thread_is(thread);
    return (struct destination){thread->registers.pc, thread->mode, ENTRY_RETURN};
}

// Leaves the registers exact.
static struct destination take_exit(struct thread *thread, struct exit exit)
{
    struct destination next = {exit.pc, exit.mode, exit.detail};
    switch ((enum exit_reason)exit.reason) {
    case EXIT_LOOKUP:
        next = arch_lookup_destination(thread);
        // fall through
    case EXIT_LINK:
        arch_make_exact(thread, next.entry);
        return next;
    case EXIT_STALE:
        next = exit.block->destination;
        fragment_kill(thread->engine, fragment_find(thread->engine, next));
        return next;
    case EXIT_HOOK:
        return continue_hook(thread, exit.pc);
    case EXIT_INTERRUPT:
        return thread->engine->transfer.interrupted;
    default:
        break;
    }
    thread->registers.pc = exit.pc;
    thread->mode = exit.mode;
    if (exit.reason == EXIT_SYSCALL)
        system_call(thread, exit.detail);
    else if (exit.reason == EXIT_CLIENT_REQUEST)
        client_request(thread, exit.detail);
    else
        arch_emulate(thread, exit.detail);
    return where_thread_is(thread);
}

// A signal waits, with the poll armed, until the thread is past any prefix: its handler returns to a plain address.
static bool needs_attention(const struct engine *engine, struct destination next)
{
    bool can_take_signal = next.entry == ENTRY_DIRECT;
    return world_is_stopping() || engine->cache.wants_flush || engine->cache.outdated.count ||
           (can_take_signal && (engine->safepoint.poll_armed || signal_is_waiting(engine)));
}

static struct destination attend(struct thread *thread, struct destination next)
{
    struct engine *engine = thread->engine;
    if (next.entry == ENTRY_DIRECT && engine->safepoint.poll_armed)
        poll_disarm(engine);
    world_yield(thread);
    if (next.entry == ENTRY_DIRECT && debugging_pass(thread) != HOLD_STAYED)
        next = where_thread_is(thread);
    if (next.entry == ENTRY_DIRECT)
        process_end_if_due(thread);
    cache_drop_outdated(engine);
    if (engine->cache.wants_flush)
        cache_flush(engine);
    if (next.entry != ENTRY_DIRECT || !signal_is_waiting(engine))
        return next;
    if (debugging)
        debugging->signalled(thread);
    signal_deliver(thread);
    return where_thread_is(thread);
}

// Blocks that are entered this way do not poll, so a signal has its turn here.
static struct destination meet_debugger(struct thread *thread, struct destination next)
{
    thread->registers.pc = next.pc;
    thread->mode = next.mode;
    if (next.entry == ENTRY_CHECKED)
        return debugging->pass(thread) == HOLD_MOVED ? where_thread_is(thread) : next;
    if (needs_attention(thread->engine, where_thread_is(thread)) ||
        (debugging && debugging->stops_at(thread, next.pc) && !debugging->arrive(thread)) || !arch_step(thread))
        return where_thread_is(thread);
    return (struct destination){next.pc, next.mode, ENTRY_RESUMED};
}

static struct fragment *find_or_translate(struct thread *thread, struct destination next, uint8_t *patch)
{
    struct engine *engine = thread->engine;
    struct fragment *fragment = fragment_find(engine, next);
    if (!fragment) {
        bool follows_on = patch && arch_drop_last_jump(engine, patch);
        fragment = translate(thread, next);
        if (follows_on && !fragment)
            arch_emit_link(engine, next);
        if (follows_on || !fragment)
            return fragment;
    }
    if (patch)
        arch_patch_jump(patch, fragment->code);
    return fragment;
}

static void tell_of_early_exit(struct thread *thread)
{
    FOR_EACH_TOOL (tool, instrumenter)
        if (tool->instrumenter->left_early)
            tool->instrumenter->left_early(thread, &thread->engine->early_exit);
    thread->engine->early_exit.block = NULL;
}

void dispatch(struct thread *thread, const struct exit *exit)
{
    CHECK_RULE(rules_entered(true));
    struct engine *engine = thread->engine;
    if (UNLIKELY(engine->early_exit.block))
        tell_of_early_exit(thread);
    if (exit->reason == EXIT_PRECISE) {
        enter_precise(thread, exit);
        return;
    }
    uint8_t *patch = exit->reason == EXIT_LINK ? engine->cache.base + exit->patch_offset : NULL;
    struct destination next = take_exit(thread, *exit);
    if (UNLIKELY(next.entry == ENTRY_STOP || next.entry == ENTRY_CHECKED)) {
        patch = NULL;
        next = meet_debugger(thread, next);
    }
    struct fragment *fragment = NULL;
    for (; !fragment; patch = NULL) {
        thread->registers.pc = next.pc;
        thread->mode = next.mode;
        engine->cache.wants_flush = engine->cache.wants_flush || cache_should_empty(engine);
        if (needs_attention(engine, next))
            next = attend(thread, next);
        else if (!(fragment = find_or_translate(thread, next, patch)))
            next.entry = ENTRY_DIRECT;
    }
    if (entry_is_indirect(next.entry))
        lookup_table_fill(engine, fragment);
    arch_prepare_entry(thread, next);
    engine->transfer.resume = fragment->code;
}
