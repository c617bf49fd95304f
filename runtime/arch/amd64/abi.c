// The System V calling convention, and Linux's for system calls.
#include <string.h>

#include "runtime/arch/amd64/emit.h"
#include "runtime/core/engine.h"
#include "runtime/core/port.h"
#include "runtime/core/space.h"
#include "runtime/core/tool.h"

static const int argument_registers[] = {ARCH_ARGUMENT_REGISTERS};

uint64_t arch_argument(const struct thread *thread, unsigned index)
{
    if (index < COUNT_OF(argument_registers))
        return thread->registers.gpr[argument_registers[index]];
    return *(const uint64_t *)arch_argument_address(thread_stack_pointer(thread), index);
}

uint64_t arch_argument_address(uint64_t stack_pointer, unsigned index)
{
    return stack_pointer + sizeof(uint64_t) * (1 + index - COUNT_OF(argument_registers));
}

void arch_set_argument(struct thread *thread, unsigned index, uint64_t value)
{
    thread->registers.gpr[argument_registers[index]] = value;
}

uint64_t arch_return_address(const struct thread *thread)
{
    return *(const uint64_t *)thread_stack_pointer(thread);
}

void arch_set_return_address(struct thread *thread, uint64_t address)
{
    *(uint64_t *)thread_stack_pointer(thread) = address;
}

void arch_return(struct thread *thread)
{
    thread->registers.pc = arch_return_address(thread);
    thread->registers.gpr[RSP] += 8;
}

void arch_undo_return(struct thread *thread, uint64_t address)
{
    thread->registers.gpr[RSP] -= 8;
    arch_set_return_address(thread, address);
}

void arch_write_thunk(uint8_t *thunk, uint64_t target)
{
    struct area code = {.at = thunk};
    uint8_t *pointer = thunk + ARCH_THUNK_SIZE - sizeof target;
    emit_jump_through(&code, variable(pointer));
    memcpy(pointer, &target, sizeof target);
}

uint64_t arch_client_request(const struct thread *thread, unsigned *result_register)
{
    *result_register = RDX;
    return thread->registers.gpr[RAX];
}

void arch_read_syscall(const struct thread *thread, struct syscall *call)
{
    static const int registers[] = {ARCH_SYSCALL_REGISTERS};
    call->number = (int)thread->registers.gpr[RAX];
    for (size_t i = 0; i < COUNT_OF(registers); i++)
        call->arguments[i] = thread->registers.gpr[registers[i]];
}

uint32_t arch_finish_syscall(struct thread *thread, long result)
{
    struct registers *registers = &thread->registers;
    registers->gpr[RAX] = result;
    registers->gpr[RCX] = registers->pc;
    registers->gpr[R11] = registers->flags;
    return 1U << RAX | 1U << RCX | 1U << R11;
}

unsigned arch_syscall_argument_place(const struct thread *thread, unsigned index)
{
    (void)thread;
    return index;
}

// glibc hides the pointers in a jmp_buf with a secret from the thread's control block.
uint64_t arch_jump_buffer_stack(const struct thread *thread, uint64_t buffer)
{
    enum { STACK_POINTER_OFFSET = 48, SECRET_OFFSET = 48, ROTATION = 17 };
    uint64_t hidden, secret;
    if (!guest_read(&hidden, buffer + STACK_POINTER_OFFSET, sizeof hidden) ||
        !guest_read(&secret, thread->registers.thread_pointer + SECRET_OFFSET, sizeof secret))
        return 0;
    return (hidden >> ROTATION | hidden << (64 - ROTATION)) ^ secret;
}
