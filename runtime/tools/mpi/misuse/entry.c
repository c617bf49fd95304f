// Notes the program's argument registers on the way into MPI.
#include "runtime/tools/memcheck/memcheck.h"
#include "runtime/tools/mpi/state.h"

void entry_note(const struct thread *thread)
{
    static const uint8_t registers[] = {ARCH_ARGUMENT_REGISTERS};
    struct mpi_entry *entry = &mpi_thread_of(thread)->entry;
    entry->is_by_reference = thread->mode == MODE_BINDING;
    if (entry->is_by_reference || !mpi.checks_memory)
        return;
    entry->stack_pointer = thread_stack_pointer(thread);
#pragma GCC unroll 8
    for (unsigned i = 0; i < REGISTER_ARGUMENT_COUNT; i++)
        entry->values[i] = thread->registers.gpr[registers[i]];
    entry->tainted = 0;
    for (unsigned i = 0; thread_is_tainted(thread) && i < REGISTER_ARGUMENT_COUNT; i++) {
        entry->undefined[i] = argument_undefined_bits(thread, i, &entry->origins[i]);
        entry->tainted |= (entry->undefined[i] != 0) << i;
    }
}
