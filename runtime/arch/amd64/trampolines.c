// The switches between translated code and lean C. Each cache has its own copy, which addresses its thread directly.
#include "runtime/arch/amd64/processor.h"
#include "runtime/arch/amd64/shortcut.h"
#include "runtime/arch/amd64/transfer.h"
#include "runtime/core/port.h"
#include "runtime/core/services.h"

// If the guest has any of GUEST_ONLY_FLAGS set, gives the processor the guest's flags that are in `mask`. That is rare,
// and popf is slow. It changes %rax.
static void emit_switch_flags(struct area *code, struct registers *registers, int32_t mask)
{
    emit_test_constant(code, 4, variable(&registers->flags), GUEST_ONLY_FLAGS);
    uint8_t *usual = emit_skip_if(code, IF_EQUAL);
    emit_load(code, 8, RAX, variable(&registers->flags));
    emit_arithmetic_register(code, OP_AND, 8, RAX, mask);
    emit_pushf(code);
    emit_store(code, 8, memory_at(RSP, 0), RAX);
    emit_popf(code);
    emit_land(code, usual);
}

// On the host's stack, with the guest's stack pointer already saved.
static void emit_save_registers(struct area *code, struct registers *registers)
{
    for (int reg = 0; reg < ARCH_GPR_COUNT; reg++)
        if (reg != RSP)
            emit_store(code, 8, variable(&registers->gpr[reg]), reg);
    emit_pushf(code);
    emit_pop(code, variable(&registers->flags));
    emit_switch_flags(code, registers, ~(GUEST_ONLY_FLAGS | TRAP_FLAG));
}

// All but the stack pointer. The runtime changes only GUEST_ONLY_FLAGS and the arithmetic flags.
static void emit_restore_registers(struct area *code, struct registers *registers)
{
    struct memory flags = variable(&registers->flags);
    emit_switch_flags(code, registers, ~TRAP_FLAG);
    emit_load_ah(code, flags);
    emit_test_constant(code, 4, flags, OVERFLOW_FLAG);
    emit_set_al_if(code, IF_NOT_EQUAL);
    emit_flags_from_ax(code);
    for (int reg = 0; reg < ARCH_GPR_COUNT; reg++)
        if (reg != RSP)
            emit_load(code, 8, reg, variable(&registers->gpr[reg]));
}

// Called with the offset of a struct service above the return address.
static void emit_call_service(struct engine *engine, struct area *code)
{
    struct thread *thread = engine->thread;
    engine->arch.call_service = emit_align_routine(code);
    emit_save_registers(code, &thread->registers);
    emit_lea(code, 8, RDI, variable(thread));
    emit_lea(code, 8, RSI, variable(engine->cache.base));
    emit_arithmetic(code, OP_ADD, 8, RSI, memory_at(RSP, 8));
    emit_load(code, 8, RAX, memory_at(RSI, offsetof(struct service, pc)));
    emit_store(code, 8, variable(&thread->registers.pc), RAX);
    emit_call_through(code, memory_at(RSI, offsetof(struct service, function)));
    emit_restore_registers(code, &thread->registers);
    emit_ret(code);
}

static void emit_exit_and_resume(struct engine *engine, struct area *code)
{
    struct registers *registers = &engine->thread->registers;
    engine->arch.exit = emit_align_routine(code);
    emit_store(code, 8, variable(&registers->gpr[RSP]), RSP);
    emit_load(code, 8, RSP, variable(&engine->host.stack));
    emit_save_registers(code, registers);
    emit_lea(code, 8, RDI, variable(engine->thread));
    engine->arch.service_exit = service_exit;
    emit_call_through(code, variable(&engine->arch.service_exit));

    engine->arch.resume = code->at;
    emit_restore_registers(code, registers);
    emit_load(code, 8, RSP, variable(&registers->gpr[RSP]));
    emit_jump_through(code, variable(&engine->transfer.resume));
}

void arch_emit_trampolines(struct engine *engine)
{
    struct area *code = &engine->cache.hot;
    code->aligns_jumps = processor.needs_aligned_jumps;
    code->avoids_relative = engine->cache.cold.avoids_relative = processor.avoids_relative;
    emit_call_service(engine, code);
    emit_exit_and_resume(engine, code);
    engine->cache.lookup_miss = emit_exit_stub(engine, (struct exit){.reason = EXIT_LOOKUP}, NULL);
    engine->arch.interrupt = emit_exit_stub(engine, (struct exit){.reason = EXIT_INTERRUPT}, NULL);
    for (unsigned size = 16; size <= 64; size *= 2) {
        for (unsigned vector = 0; vector < 16; vector++) {
            engine->arch.interrupt_with_vector[size / 32][vector] = engine->cache.cold.at;
            emit_load_vector(&engine->cache.cold, size, vector, variable(engine->arch.spare_vector));
            emit_jump(&engine->cache.cold, engine->arch.interrupt);
        }
    }

    engine->arch.leave_mode = emit_align_routine(code);
    emit_service_call(engine, code, &(struct service){.function = service_leave_mode});
    emit_return_by_key(engine, code);
    emit_shortcuts(engine);
    emit_align_routine(code);
}
