// The ELFv2 calling convention.
#include "runtime/arch/ppc64le/emit.h"
#include "runtime/core/engine.h"
#include "runtime/core/port.h"
#include "runtime/core/space.h"

enum { REGISTER_ARGUMENTS = R10 - R3 + 1, PARAMETER_SAVE_AREA = 32 };

uint64_t arch_argument(const struct thread *thread, unsigned index)
{
    if (index < REGISTER_ARGUMENTS)
        return thread->registers.gpr[R3 + index];
    return *(const uint64_t *)arch_argument_address(thread_stack_pointer(thread), index);
}

uint64_t arch_argument_address(uint64_t stack_pointer, unsigned index)
{
    return stack_pointer + PARAMETER_SAVE_AREA + sizeof(uint64_t) * index;
}

void arch_set_argument(struct thread *thread, unsigned index, uint64_t value)
{
    thread->registers.gpr[R3 + index] = value;
}

uint64_t arch_return_address(const struct thread *thread)
{
    return thread->registers.lr;
}

void arch_set_return_address(struct thread *thread, uint64_t address)
{
    thread->registers.lr = address;
}

void arch_return(struct thread *thread)
{
    thread->registers.pc = thread->registers.lr;
}

void arch_undo_return(struct thread *thread, uint64_t address)
{
    thread->registers.lr = address;
}

void arch_write_thunk(uint8_t *thunk, uint64_t target)
{
    struct area code = {.at = thunk};
    emit_constant(&code, R12, target);
    emit_mtspr(&code, SPR_CTR, R12);
    emit_word(&code, BCTR);
}

uint64_t arch_client_request(const struct thread *thread, unsigned *result_register)
{
    *result_register = R3;
    return thread->registers.gpr[R4];
}

// The stack pointer comes first in a jmp_buf, and glibc hides it with a secret from the thread's control block.
uint64_t arch_jump_buffer_stack(const struct thread *thread, uint64_t buffer)
{
    enum { SECRET_BELOW = 0x7018 };
    uint64_t hidden, secret;
    if (!guest_read(&hidden, buffer, sizeof hidden) ||
        !guest_read(&secret, thread->registers.thread_pointer - SECRET_BELOW, sizeof secret))
        return 0;
    return hidden ^ secret;
}
