// See quick_call.h. The value goes by a variable, since each block has scratch registers of its own, and the data is
// found from the return address.
#include "runtime/arch/amd64/quick_call.h"

#include "runtime/core/engine.h"

enum { WORD = sizeof(uint64_t), LONGEST_CALL_END = 8 + JUMP_SIZE };

void emit_quick_save(struct emitter *emitter, const int *registers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        emit_store(emitter->code, 8, variable(&emitter->engine->arch.quick_saved[i]), registers[i]);
}

void emit_quick_restore(struct emitter *emitter, const int *registers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        emit_load(emitter->code, 8, registers[i], variable(&emitter->engine->arch.quick_saved[i]));
}

void emit_quick_arguments(struct emitter *emitter, int data, int value)
{
    emit_load(emitter->code, 8, value, variable(&emitter->engine->arch.quick_value));
    emit_load(emitter->code, 8, data, memory_at(RSP, 0));
    emit_arithmetic_register(emitter->code, OP_ADD, 8, data, LONGEST_CALL_END + WORD - 1);
    emit_arithmetic_register(emitter->code, OP_AND, 8, data, -WORD);
}

const uint8_t *emit_quick_routine(struct emitter *emitter, quick_function *function)
{
    static const int kept[] = {RAX, RCX, RDX, RSI, RDI, R8, R9, R10, R11};
    struct area *code = emitter->code;
    const uint8_t *pointer = emit_align_routine(code);
    emit_bytes(code, &function, sizeof function);
    const uint8_t *entry = emit_align_routine(code);
    emit_quick_save(emitter, kept, COUNT_OF(kept));
    emit_lea(code, 8, RDI, variable(emitter->thread));
    emit_quick_arguments(emitter, RSI, RDX);
    emit_lea(code, 8, RSP, memory_at(RSP, -WORD)); // aligns it
    emit_call_through(code, variable(pointer));
    emit_lea(code, 8, RSP, memory_at(RSP, WORD));
    emit_quick_restore(emitter, kept, COUNT_OF(kept));
    emit_ret(code);
    return entry;
}

void emit_quick_call(struct emitter *emitter, const uint8_t *routine, const void *data, size_t size,
                     const uint8_t *resume)
{
    struct area *cold = emitter->cold;
    struct memory guest_stack = variable(&emitter->thread->registers.gpr[RSP]);
    emit_store(cold, 8, variable(&emitter->engine->arch.quick_value), emitter->scratch[TEMPORARY]);
    emit_store(cold, 8, guest_stack, RSP);
    emit_load(cold, 8, RSP, variable(&emitter->engine->host.stack));
    emit_call(cold, routine);
    uint8_t *place = (uint8_t *)align_up((uint64_t)cold->at + LONGEST_CALL_END, WORD);
    emit_load(cold, 8, RSP, guest_stack);
    emit_jump(cold, resume);
    cold->at = place;
    emit_bytes(cold, data, size);
}
