// Links, indirect lookups, prefixes and calls to the runtime. None of this code changes the guest's flags, except
// where it is told that they are dead.
//
// A guest call pushes its own return address and then makes a real call, so that the processor predicts the return;
// the callee's prefix drops the second address. A guest return looks its target up, which yields the place just
// after that real call, and makes a real return to it.
#include "runtime/arch/amd64/transfer.h"

#include "runtime/arch/amd64/shortcut.h"
#include "runtime/core/hook.h"
#include "runtime/core/port.h"
#include "runtime/core/services.h"

// A stub is a store of its exit's offset, a jump, and then the exit itself.
static struct exit *exit_of_stub(const uint8_t *stub)
{
    enum { LONGEST_STORE = 11 };
    return (struct exit *)align_up((uint64_t)stub + LONGEST_STORE + JUMP_SIZE, _Alignof(struct exit));
}

uint8_t *emit_exit_stub(struct engine *engine, struct exit exit, const uint8_t *patch)
{
    struct area *cold = &engine->cache.cold;
    uint8_t *stub = cold->at, *place = (uint8_t *)exit_of_stub(stub);
    emit_store_constant(cold, 4, variable(&engine->transfer.exit_offset), (int32_t)(place - engine->cache.base));
    emit_jump(cold, engine->arch.exit);
    cold->at = place;
    exit.patch_offset = patch ? patch - engine->cache.base : 0;
    emit_bytes(cold, &exit, sizeof exit);
    return stub;
}

static uint8_t *emit_link_stub(struct engine *engine, const uint8_t *patch, struct destination destination)
{
    struct exit exit = {.reason = EXIT_LINK, .mode = destination.mode, .detail = destination.entry};
    exit.pc = destination.pc;
    return emit_exit_stub(engine, exit, patch);
}

void link_to(struct engine *engine, uint8_t *patch, struct destination destination)
{
    const struct fragment *fragment = fragment_find(engine, destination);
    arch_patch_jump(patch, fragment ? fragment->code : emit_link_stub(engine, patch, destination));
}

void arch_emit_link(struct engine *engine, struct destination destination)
{
    emit_align_jump(&engine->cache.hot, JUMP_SIZE);
    link_to(engine, emit_jump(&engine->cache.hot, NULL), destination);
}

void arch_emit_redirect(struct engine *engine, struct destination destination, bool has_entered_mode)
{
    (void)has_entered_mode;
    arch_emit_link(engine, destination);
}

static uint8_t *jump_target(const uint8_t *patch)
{
    int32_t distance;
    memcpy(&distance, patch, sizeof distance);
    return (uint8_t *)patch + sizeof distance + distance;
}

// A block that ends in "branch if C; jump" and is first seen to branch becomes "branch if not C", to where the jump
// went.
static void reverse_branch(struct engine *engine, uint8_t *branch_patch, const uint8_t *jump_patch)
{
    uint8_t *target = jump_target(jump_patch);
    branch_patch[-1] ^= 1;
    arch_patch_jump(branch_patch, target);
    if (target >= engine->cache.cold.start && engine->cache.base + exit_of_stub(target)->patch_offset == jump_patch)
        exit_of_stub(target)->patch_offset = branch_patch - engine->cache.base;
}

bool arch_drop_last_jump(struct engine *engine, uint8_t *patch)
{
    uint8_t *jump = engine->cache.hot.at - JUMP_SIZE;
    bool is_last_branch = patch + sizeof(int32_t) == jump && patch[-2] == 0x0f && (patch[-1] & 0xf0) == 0x80;
    // Every entry keeps room of its own for arch_divert().
    if ((patch != jump + 1 && !is_last_branch) || *jump != 0xe9 || jump < engine->cache.last_entry + JUMP_SIZE)
        return false;
    if (is_last_branch)
        reverse_branch(engine, patch, jump + 1);
    engine->cache.hot.at = jump;
    return true;
}

void arch_divert(struct engine *engine, const struct fragment *fragment)
{
    struct area code = {.at = fragment->code};
    if (entry_is_indirect(fragment->destination.entry)) {
        emit_jump(&code, engine->cache.lookup_miss);
    } else {
        uint8_t *patch = emit_jump(&code, NULL);
        arch_patch_jump(patch, emit_link_stub(engine, patch, fragment->destination));
    }
}

void emit_service_call(struct engine *engine, struct area *code, const struct service *service)
{
    struct service *copy = cache_data(engine, sizeof *copy);
    *copy = *service;
    struct memory guest_stack = variable(&engine->thread->registers.gpr[RSP]);
    emit_store(code, 8, guest_stack, RSP);
    emit_load(code, 8, RSP, variable(&engine->host.stack));
    emit_push_constant(code, (uint8_t *)copy - engine->cache.base);
    emit_call(code, engine->arch.call_service);
    emit_load(code, 8, RSP, guest_stack);
}

void arch_emit_service(struct engine *engine, const struct service *service)
{
    emit_service_call(engine, &engine->cache.hot, service);
}

void emit_lookup_spill(struct engine *engine, struct area *code)
{
    emit_store(code, 8, variable(&engine->arch.lookup_rcx), RCX);
    emit_store(code, 8, variable(&engine->arch.lookup_r11), R11);
}

void emit_lookup_restore(struct engine *engine, struct area *code)
{
    emit_load(code, 8, RCX, variable(&engine->arch.lookup_rcx));
    emit_load(code, 8, R11, variable(&engine->arch.lookup_r11));
}

// With the key in %r11, which is left with the slot or its address: see arch_lookup_destination().
static struct memory emit_table_access(struct engine *engine, struct area *code)
{
    emit_hash_16(code, R11, RCX);
    if (fits_32_bits((int64_t)(engine->cache.lookup_table + LOOKUP_TABLE_SIZE)))
        return memory_indexed(NO_REGISTER, R11, 8, (int64_t)engine->cache.lookup_table);
    emit_store(code, 8, variable(&engine->arch.lookup_spare), RCX);
    emit_lea(code, 8, RCX, variable(engine->cache.lookup_table));
    emit_lea(code, 8, R11, memory_indexed(RCX, R11, 8, 0));
    emit_load(code, 8, RCX, variable(&engine->arch.lookup_spare));
    return memory_at(R11, 0);
}

struct memory emit_lookup(struct engine *engine, struct area *code, unsigned key)
{
    emit_move_constant(code, R11, key);
    return emit_table_access(engine, code);
}

static void emit_pop_target(struct engine *engine, struct area *code)
{
    emit_lookup_spill(engine, code);
    emit_pop_register(code, RCX);
}

static void emit_return_through(struct area *code, struct memory entry, unsigned extra)
{
    if (extra)
        emit_lea(code, 8, RSP, memory_at(RSP, extra));
    emit_push(code, entry);
    emit_ret(code);
}

static void emit_return_by(struct engine *engine, struct area *code, const uint32_t *key)
{
    emit_pop_target(engine, code);
    emit_load(code, 4, R11, variable(key));
    emit_return_through(code, emit_table_access(engine, code), 0);
}

void emit_return_by_key(struct engine *engine, struct area *code)
{
    emit_return_by(engine, code, &engine->transfer.lookup_key);
}

// The other modes run only library code, which returns nothing in the flags.
void emit_guest_return(struct engine *engine, struct area *code, enum mode mode, unsigned extra)
{
    if (mode == MODE_UNCHECKED && !extra) {
        emit_arithmetic(code, OP_CMP, 8, RSP, variable(&engine->modes.unchecked_stack_pointer));
        uint8_t *nested = emit_skip_if(code, IF_BELOW);
        emit_return_by(engine, code, &engine->modes.unchecked_return_key);
        emit_land(code, nested);
    } else if (mode_is_mpi(mode) && !extra) {
        emit_arithmetic(code, OP_CMP, 8, RSP, variable(&engine->modes.exit_stack_pointer));
        emit_jump_if(code, IF_NOT_BELOW, engine->arch.leave_mode);
    }
    emit_pop_target(engine, code);
    emit_return_through(code, emit_lookup(engine, code, lookup_key(mode, ENTRY_RETURN)), extra);
}

// Leaves %r11 at the event.
static void emit_event_start(struct engine *engine, enum trace_event event, uint64_t payload)
{
    struct area *code = &engine->cache.hot;
    uint64_t head = payload << TRACE_EVENT_BITS | event;
    emit_load(code, 8, RCX, variable(engine->thread->instruction_counters));
    for (unsigned i = 1; i < ARCH_INSTRUCTION_COUNTERS; i++) {
        emit_load(code, 8, R11, variable(&engine->thread->instruction_counters[i]));
        emit_lea(code, 8, RCX, memory_indexed(RCX, R11, 1, 0));
    }
    emit_load(code, 8, R11, variable(&engine->thread->trace_next));
    emit_store(code, 8, memory_at(R11, offsetof(struct trace_mark, instructions)), RCX);
    if (fits_32_bits((int64_t)head)) {
        emit_store_constant(code, 8, memory_at(R11, 0), (int32_t)head);
    } else {
        emit_move_constant(code, RCX, head);
        emit_store(code, 8, memory_at(R11, 0), RCX);
    }
    if (event == TRACE_RETURN)
        emit_lea(code, 8, RCX, memory_at(RSP, -8));
    emit_store(code, 8, memory_at(R11, offsetof(struct trace_mark, stack_pointer)), event == TRACE_RETURN ? RCX : RSP);
}

// %ecx = 0 if %r11 is at `from` or less than 16 MiB above it, and not 0 just outside that. Leaves the flags alone.
static void emit_zero_if_past(struct area *code, uint64_t from)
{
    _Static_assert(LONG_TRACE_SIZE <= 1 << 24, "the top byte of the difference must tell the two apart");
    emit_lea(code, 4, RCX, memory_at(R11, (int32_t)(0 - from)));
    emit_top_byte_of_ecx(code);
}

// `way_to_cold` is a jump to the cold code that comes next, or NULL.
static void emit_event_end(struct engine *engine, size_t size, bool needs_flags, const uint8_t *way_to_cold)
{
    const int reach = 100; // of a short jump, less the code below
    struct area *code = &engine->cache.hot;
    struct thread *thread = engine->thread;
    emit_lea(code, 8, R11, memory_at(R11, (int64_t)size));
    emit_store(code, 8, variable(&thread->trace_next), R11);
    if (!needs_flags) {
        emit_arithmetic(code, OP_CMP, 8, R11, variable(&thread->trace_limit));
        emit_jump_if(code, IF_NOT_BELOW, engine->cache.cold.at);
    } else if (way_to_cold && code->at - way_to_cold < reach) {
        emit_zero_if_past(code, (uint64_t)thread->trace_limit);
        emit_land_at(emit_skip_if_rcx_zero(code), way_to_cold);
    } else {
        emit_zero_if_past(code, (uint64_t)thread->trace_limit - (1 << 24));
        uint8_t *has_room = emit_skip_if_rcx_zero(code);
        emit_jump(code, engine->cache.cold.at);
        emit_land(code, has_room);
    }
    emit_service_call(engine, &engine->cache.cold, &(struct service){.function = service_drain});
    emit_jump(&engine->cache.cold, code->at);
}

void emit_trace_mark(struct engine *engine, enum trace_event event)
{
    emit_event_start(engine, event, 0);
    emit_event_end(engine, sizeof(struct trace_mark), true, NULL);
}

static void emit_prefix_event(struct engine *engine, const struct prefix *prefix, const uint8_t *way_to_cold)
{
    struct area *code = &engine->cache.hot;
    size_t size = sizeof(struct trace_mark);
    emit_event_start(engine, prefix->event, prefix->function);
    if (prefix->event != TRACE_RETURN) {
        emit_load(code, 8, RCX,
                  prefix->event == TRACE_CALL ? memory_at(RSP, 0) : variable(&engine->transfer.jump_site));
        emit_store(code, 8, memory_at(R11, offsetof(struct trace_transfer, site)), RCX);
        size = sizeof(struct trace_transfer);
    }
    if (prefix->event != TRACE_RETURN && probes.call_arguments) {
        static const int arguments[] = {ARCH_ARGUMENT_REGISTERS};
        emit_load(code, 8, RCX, variable(&engine->arch.lookup_rcx));
        for (size_t i = 0; i < COUNT_OF(arguments); i++, size += 8)
            emit_store(code, 8, memory_at(R11, (int64_t)size), arguments[i]);
    }
    emit_event_end(engine, size, prefix->needs_flags, way_to_cold);
}

static void emit_add_to_rcx(struct engine *engine, uint64_t value)
{
    struct area *code = &engine->cache.hot;
    if (fits_32_bits((int64_t)value)) {
        emit_lea(code, 8, RCX, memory_at(RCX, (int64_t)value));
    } else {
        emit_store(code, 8, variable(&engine->arch.lookup_spare), R11);
        emit_move_constant(code, R11, value);
        emit_lea(code, 8, RCX, memory_indexed(RCX, R11, 1, 0));
        emit_load(code, 8, R11, variable(&engine->arch.lookup_spare));
    }
}

// Another target may share the table's slot, and its flags may be live, so this test never uses them. If the event
// cannot use them either, the code that the test skips holds a jump for it, which is returned.
static const uint8_t *emit_target_check(struct engine *engine, const struct prefix *prefix)
{
    struct area *code = &engine->cache.hot;
    emit_add_to_rcx(engine, 0 - prefix->destination.pc);
    uint8_t *matches = emit_skip_if_rcx_zero(code);
    emit_add_to_rcx(engine, prefix->destination.pc);
    emit_jump(code, engine->cache.lookup_miss);
    const uint8_t *way_to_cold = prefix->has_event && !prefix->takes_shortcut && prefix->needs_flags ? code->at : NULL;
    if (way_to_cold)
        emit_jump(code, engine->cache.cold.at);
    emit_land(code, matches);
    return way_to_cold;
}

void arch_emit_prefix(struct engine *engine, const struct prefix *prefix)
{
    struct area *code = &engine->cache.hot;
    enum entry entry = prefix->destination.entry;
    bool has_spilled = entry_is_indirect(entry);
    const uint8_t *way_to_cold = has_spilled ? emit_target_check(engine, prefix) : NULL;
    if (entry_is_call(entry))
        emit_lea(code, 8, RSP, memory_at(RSP, 8));
    if (!has_spilled && (prefix->has_event || prefix->entry_probes)) {
        emit_lookup_spill(engine, code);
        has_spilled = true;
    }
    if (prefix->takes_shortcut)
        emit_shortcut_call(engine, prefix);
    else if (prefix->has_event)
        emit_prefix_event(engine, prefix, way_to_cold);
    if (prefix->entry_probes) {
        struct emitter emitter = emitter_start(engine, prefix->destination.pc, prefix->destination.mode);
        emitter.arch.state = SITE_SCRATCH_0;
        instrumenters_emit_entry(&emitter, prefix->entry_probes);
    }
    if (has_spilled && (!prefix->takes_shortcut || prefix->entry_probes))
        emit_lookup_restore(engine, code);
}

// Hooks sit at the entries of functions, where the flags are dead.
void arch_emit_hook(struct engine *engine, const struct service *hook, struct destination run,
                    struct destination unchecked)
{
    struct area *code = &engine->cache.hot;
    emit_service_call(engine, code, hook);
    _Static_assert(HOOK_RUN < HOOK_RUN_UNCHECKED && HOOK_RUN_UNCHECKED < HOOK_RETURN,
                   "the tests below need this order");
    emit_arithmetic_constant(code, OP_CMP, 1, variable(&engine->hooks.route), HOOK_RUN_UNCHECKED);
    link_to(engine, emit_jump_if(code, IF_EQUAL, NULL), unchecked);
    link_to(engine, emit_jump_if(code, IF_BELOW, NULL), run);
    emit_arithmetic_constant(code, OP_CMP, 1, variable(&engine->hooks.route), HOOK_RETURN);
    emit_jump_if(code, IF_ABOVE, emit_exit_stub(engine, (struct exit){.reason = EXIT_HOOK, .pc = hook->pc}, NULL));
    emit_guest_return(engine, code, hook->mode, 0);
}

void arch_make_exact(struct thread *thread, enum entry entry)
{
    uint64_t *gpr = thread->registers.gpr;
    if (entry_is_indirect(entry)) {
        gpr[RCX] = thread->engine->arch.lookup_rcx;
        gpr[R11] = thread->engine->arch.lookup_r11;
    }
    if (entry_is_call(entry))
        gpr[RSP] += 8;
}

void arch_prepare_entry(struct thread *thread, struct destination destination)
{
    uint64_t *gpr = thread->registers.gpr;
    if (entry_is_indirect(destination.entry)) {
        thread->engine->arch.lookup_rcx = gpr[RCX];
        thread->engine->arch.lookup_r11 = gpr[R11];
        gpr[R11] = arch_lookup_slot(lookup_key(destination.mode, destination.entry), destination.pc);
        gpr[RCX] = destination.pc;
    }
    if (entry_is_call(destination.entry))
        gpr[RSP] -= 8;
}
