// Linux's conventions for sc and scv, and the system calls that only Power has.
#include "runtime/core/system_calls.h"

#include <errno.h>
#include <sys/syscall.h>

#include "runtime/arch/ppc64le/emit.h"
#include "runtime/core/engine.h"
#include "runtime/core/guest_mappings.h"
#include "runtime/core/port.h"
#include "runtime/core/space.h"

enum { CR0_SUMMARY_OVERFLOW = 1 << 28, SC = 0x44000002 };

// glibc makes System V's calls through one, ipc(call, FIRST, SECOND, THIRD, POINTER, FIFTH). The core and the tools
// see the calls that it stands for.
enum ipc_argument { NONE, FIRST, SECOND, THIRD, POINTER, FIFTH };
enum { IPC_SEMCTL = 3, IPC_MSGRCV = 12, IPC_SHMAT = 21, IPC_SHMDT = 22, IPC_NEW_LAYOUT = 0x100 };

static const struct ipc_call {
    uint16_t number;
    uint8_t arguments[5]; // enum ipc_argument
    uint8_t command;      // the index of the argument that carries IPC_NEW_LAYOUT, if any does
} ipc_calls[] = {
    [1] = {SYS_semtimedop, {FIRST, POINTER, SECOND}, 0},
    [2] = {SYS_semget, {FIRST, SECOND, THIRD}, 0},
    [IPC_SEMCTL] = {SYS_semctl, {FIRST, SECOND, THIRD}, 2},
    [4] = {SYS_semtimedop, {FIRST, POINTER, SECOND, FIFTH}, 0},
    [11] = {SYS_msgsnd, {FIRST, POINTER, SECOND, THIRD}, 0},
    [IPC_MSGRCV] = {SYS_msgrcv, {FIRST, POINTER, SECOND, FIFTH, THIRD}, 0},
    [13] = {SYS_msgget, {FIRST, SECOND}, 0},
    [14] = {SYS_msgctl, {FIRST, SECOND, POINTER}, 1},
    [IPC_SHMAT] = {SYS_shmat, {FIRST, POINTER, SECOND}, 0},
    [IPC_SHMDT] = {SYS_shmdt, {POINTER}, 0},
    [23] = {SYS_shmget, {FIRST, SECOND, THIRD}, 0},
    [24] = {SYS_shmctl, {FIRST, SECOND, POINTER}, 1},
};

static struct syscall call_as_made(const struct thread *thread)
{
    struct syscall call = {.number = (int)thread->registers.gpr[R0]};
    for (size_t i = 0; i < COUNT_OF(call.arguments); i++)
        call.arguments[i] = thread->registers.gpr[R3 + i];
    return call;
}

static struct syscall unpack_ipc(struct syscall made)
{
    uint16_t which = made.arguments[0], version = made.arguments[0] >> 16;
    if (which >= COUNT_OF(ipc_calls) || !ipc_calls[which].number)
        return made;
    const struct ipc_call *row = &ipc_calls[which];
    struct syscall call = {.number = row->number};
    for (size_t i = 0; i < COUNT_OF(row->arguments) && row->arguments[i]; i++)
        call.arguments[i] = made.arguments[row->arguments[i]];
    if (row->command)
        call.arguments[row->command] &= ~(uint64_t)IPC_NEW_LAYOUT;
    // These pass some of their arguments in memory.
    if (which == IPC_SEMCTL)
        guest_read(&call.arguments[3], made.arguments[POINTER], sizeof(uint64_t));
    if (which == IPC_MSGRCV && !version) {
        guest_read(&call.arguments[1], made.arguments[POINTER], sizeof(uint64_t));
        guest_read(&call.arguments[3], made.arguments[POINTER] + sizeof(uint64_t), sizeof(uint64_t));
    }
    return call;
}

void arch_read_syscall(const struct thread *thread, struct syscall *call)
{
    thread->engine->arch.is_scv = *(const uint32_t *)thread->registers.pc != SC;
    *call = call_as_made(thread);
    if (call->number == SYS_ipc)
        *call = unpack_ipc(*call);
}

unsigned arch_syscall_argument_place(const struct thread *thread, unsigned index)
{
    uint16_t which = thread->registers.gpr[R3];
    bool is_unpacked = call_as_made(thread).number == SYS_ipc && which < COUNT_OF(ipc_calls) && ipc_calls[which].number;
    if (!is_unpacked)
        return index;
    // One that has no register of its own counts as that of the call's number.
    return index < COUNT_OF(ipc_calls->arguments) ? ipc_calls[which].arguments[index] : NONE;
}

uint32_t arch_finish_syscall(struct thread *thread, long result)
{
    struct registers *registers = &thread->registers;
    registers->gpr[R3] = result;
    if (!thread->engine->arch.is_scv) {
        registers->cr &= ~(uint64_t)CR0_SUMMARY_OVERFLOW;
        if (is_error(result)) {
            registers->gpr[R3] = -result;
            registers->cr |= CR0_SUMMARY_OVERFLOW;
        }
    }
    return 1U << R3;
}

static long attach_through_ipc(const struct syscall *call, uint64_t result_address)
{
    long address = guest_shmat((int)call->arguments[0], call->arguments[1], (int)call->arguments[2]);
    if (is_error(address))
        return address;
    if (!guest_write(result_address, &address, sizeof address))
        return -EFAULT;
    TOOLS_CALL(memory_written, result_address, sizeof address);
    return 0;
}

bool arch_own_syscall(struct thread *thread, const struct syscall *call, long *result)
{
    struct syscall made = call_as_made(thread);
    switch (made.number) {
    case SYS_ipc: // older kernels have only this
        if (call->number == SYS_shmdt)
            return false;
        *result = call->number == SYS_shmat ? attach_through_ipc(call, made.arguments[THIRD])
                                            : syscall_pass_on(thread, &made);
        return true;
    // These would act on the runtime's own state, and no 64-bit libc makes them.
    case SYS_signal:
    case SYS_swapcontext:
    case SYS_switch_endian:
        *result = -ENOSYS;
        return true;
    default:
        return false;
    }
}
