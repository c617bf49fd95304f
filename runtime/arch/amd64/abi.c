// The System V calling convention, and Linux's for system calls.
#include <string.h>

#include "runtime/arch/amd64/emit.h"
#include "runtime/arch/arch.h"
#include "runtime/core/space.h"
#include "runtime/core/tool.h"

static const int argument_registers[] = {ARCH_ARGUMENT_REGISTERS};

uint64_t arch_argument(const struct thread *thread, unsigned index)
{
    if (index < COUNT_OF(argument_registers))
        return thread->registers.gpr[argument_registers[index]];
    return ((const uint64_t *)thread_stack_pointer(thread))[1 + index - COUNT_OF(argument_registers)];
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

// A function with a frame pointer may keep its variables below the stack pointer only if it calls nothing.
static bool makes_a_call_soon(uint64_t start, uint64_t end)
{
    struct instruction instruction;
    uint64_t pc = start;
    for (unsigned i = 0; i < 48 && pc < end; i++, pc += instruction.length) {
        if (decode_instruction(pc, (const uint8_t *)pc, end - pc, &instruction) != DECODE_OK)
            break;
        if (instruction.flow == FLOW_CALL || instruction.flow == FLOW_INDIRECT_CALL)
            return true;
    }
    return false;
}

// Decoding a whole function would cost too much, so this looks for the bytes of an operand at a negative offset from
// %rsp. Other bytes can look the same, which costs a little time and nothing else.
bool arch_function_uses_red_zone(uint64_t start, uint64_t end)
{
    static const uint8_t sets_frame_pointer[] = {0x48, 0x89, 0xe5};
    const uint8_t sib_of_rsp = 0x24, modrm_mask = 0xc7, modrm_of_sib_and_byte = 0x44;
    const uint8_t *bytes = (const uint8_t *)start, *last = (const uint8_t *)end - 1;
    for (const uint8_t *at = bytes + 1; at < last && (at = memchr(at, sib_of_rsp, last - at)); at++)
        if ((at[-1] & modrm_mask) == modrm_of_sib_and_byte && (int8_t)at[1] < 0)
            return true;
    return memmem(bytes, min_u64(end - start, 64), sets_frame_pointer, sizeof sets_frame_pointer) &&
           !makes_a_call_soon(start, end);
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
