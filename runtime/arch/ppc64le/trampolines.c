// The switches between translated code and lean C. Each cache has its own copy, within reach of its code.
#include "runtime/arch/ppc64le/emit_block.h"

// C keeps r31, so it holds the thread while r13 is a thread pointer, and r30 holds where to go on.
enum { KEPT_THREAD = R31, KEPT_RETURN = R31 - 1, SMALLEST_FRAME = 32 };

// All but r12 and LR, which the caller has saved, and r13.
static void emit_save_registers(struct emitter *emitter)
{
    struct area *code = emitter->code;
    struct registers *registers = &emitter->engine->thread->registers;
    for (int reg = 0; reg < ARCH_GPR_COUNT; reg++)
        if (reg != R12 && reg != THREAD)
            emit_std(code, reg, variable(emitter, &registers->gpr[reg]));
    emit_mfcr(code, R0);
    emit_std(code, R0, variable(emitter, &registers->cr));
    emit_mfspr(code, R0, SPR_XER);
    emit_std(code, R0, variable(emitter, &registers->xer));
    emit_mfspr(code, R0, SPR_CTR);
    emit_std(code, R0, variable(emitter, &registers->ctr));
}

// Calls the function in r12 with the thread as its first argument, on the host's stack.
static void emit_call_to_c(struct emitter *emitter)
{
    struct area *code = emitter->code;
    emit_ld(code, R1, variable(emitter, &emitter->engine->host.stack));
    emit_addi(code, R1, R1, -SMALLEST_FRAME);
    emit_mr(code, KEPT_THREAD, THREAD);
    emit_mr(code, R3, THREAD);
    emit_ld(code, THREAD, variable(emitter, &emitter->engine->host.thread_pointer));
    emit_mtspr(code, SPR_CTR, R12);
    emit_bctrl(code);
    emit_mr(code, THREAD, KEPT_THREAD);
}

// And jumps to the address in TAR.
static void emit_restore_registers(struct emitter *emitter)
{
    struct area *code = emitter->code;
    struct registers *registers = &emitter->engine->thread->registers;
    emit_ld(code, R0, variable(emitter, &registers->cr));
    emit_mtcr(code, R0);
    emit_ld(code, R0, variable(emitter, &registers->xer));
    emit_mtspr(code, SPR_XER, R0);
    emit_ld(code, R0, variable(emitter, &registers->ctr));
    emit_mtspr(code, SPR_CTR, R0);
    emit_ld(code, R0, variable(emitter, &registers->lr));
    emit_mtspr(code, SPR_LR, R0);
    for (int reg = 0; reg < ARCH_GPR_COUNT; reg++)
        if (reg != THREAD)
            emit_ld(code, reg, variable(emitter, &registers->gpr[reg]));
    emit_btar(code);
}

// Called with the offset of a struct service in r12.
static void emit_call_service(struct emitter *emitter)
{
    struct engine *engine = emitter->engine;
    struct area *code = emitter->code;
    engine->arch.call_service = code->at;
    emit_save_registers(emitter);
    emit_mfspr(code, KEPT_RETURN, SPR_LR);
    emit_ld(code, R4, variable(emitter, (const void *)&engine->cache.base));
    emit_add(code, R4, R4, R12);
    emit_ld(code, R0, memory_at(R4, offsetof(struct service, pc)));
    emit_std(code, R0, variable(emitter, &engine->thread->registers.pc));
    emit_ld(code, R12, memory_at(R4, offsetof(struct service, function)));
    emit_call_to_c(emitter);
    emit_mtspr(code, SPR_TAR, KEPT_RETURN);
    emit_restore_registers(emitter);
}

// Jumped to with the offset of a struct exit in r12.
static void emit_exit_and_resume(struct emitter *emitter)
{
    struct engine *engine = emitter->engine;
    struct area *code = emitter->code;
    engine->arch.exit = code->at;
    emit_store(code, 4, R12, variable(emitter, &engine->transfer.exit_offset));
    emit_mfspr(code, R12, SPR_LR);
    emit_std(code, R12, variable(emitter, &engine->thread->registers.lr));
    emit_save_registers(emitter);
    emit_constant(code, R12, (uint64_t)service_exit);
    emit_call_to_c(emitter);

    engine->arch.resume = code->at;
    emit_ld(code, R0, variable(emitter, (const void *)&engine->transfer.resume));
    emit_mtspr(code, SPR_TAR, R0);
    // Another thread may have patched this cache while the world was stopped.
    emit_isync(code);
    emit_restore_registers(emitter);
}

void arch_emit_trampolines(struct engine *engine)
{
    struct emitter emitter = emitter_start(engine, 0, MODE_PROGRAM);
    emit_call_service(&emitter);
    emit_exit_and_resume(&emitter);
    engine->cache.lookup_miss = emitter.code->at;
    emit_exit(&emitter, (struct exit){.reason = EXIT_LOOKUP});
    engine->arch.interrupt = emitter.code->at;
    emit_exit(&emitter, (struct exit){.reason = EXIT_INTERRUPT});
    emitter_finish(&emitter);
}
