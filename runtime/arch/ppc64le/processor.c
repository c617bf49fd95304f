// What the guest is told of the processor, and the state that its threads start with.
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "runtime/arch/ppc64le/signal_frame.h"
#include "runtime/core/engine.h"
#include "runtime/core/layout.h"
#include "runtime/core/port.h"
#include "runtime/core/process.h"

// A probe would abort every transaction, an event-based branch would leave translated code, and TAR is the runtime's.
#define HIDDEN_FEATURES                                                                                                \
    (PPC_FEATURE2_HAS_HTM | PPC_FEATURE2_HTM_NOSC | PPC_FEATURE2_HTM_NO_SUSPEND | PPC_FEATURE2_HAS_EBB |               \
     PPC_FEATURE2_HAS_TAR)
// The features of POWER10 end with this one. The decoder knows no later ones.
#define KNOWN_FEATURES (~(uint64_t)(PPC_FEATURE2_MMA - 1))

static void keep_from_guest(uint64_t start, uint64_t end)
{
    if (start < FOREIGN_ZONE_END)
        space_insert((struct region){align_down(start, process.page_size), align_up(end, process.page_size),
                                     .kind = REGION_RUNTIME});
}

void arch_start(void)
{
    extern const char __ehdr_start[], _end[]; // NOLINT(bugprone-reserved-identifier): the linker's names
    const uint64_t room_for_break = 16ULL << 30, room_for_libraries = 256ULL << 30, library = (uint64_t)stdin;
    if (!(getauxval(AT_HWCAP2) & PPC_FEATURE2_HAS_TAR) || !(getauxval(AT_HWCAP) & PPC_FEATURE_HAS_VSX))
        fatal("this processor lacks VSX or the target address register, which the runtime needs");
    // The kernel loads the runtime at 4 GiB, and may put its break at 1 TiB: both inside the guest's window.
    keep_from_guest((uint64_t)__ehdr_start, (uint64_t)_end);
    keep_from_guest((uint64_t)sbrk(0), (uint64_t)sbrk(0) + room_for_break);
    // With 4 KiB pages the address space ends at 64 TiB, so the libraries are lower than elsewhere.
    if (library > SHADOW_PLANES_END + room_for_libraries)
        keep_from_guest(library - room_for_libraries, library + room_for_libraries);
}

uint64_t arch_auxiliary_value(uint64_t type, uint64_t value)
{
    enum { HWCAP3 = 29, HWCAP4 = 30 };
    if (type == AT_HWCAP2)
        return value & KNOWN_FEATURES & ~(uint64_t)HIDDEN_FEATURES;
    return type == HWCAP3 || type == HWCAP4 ? 0 : value;
}

void arch_thread_start(struct thread *thread)
{
    thread->engine->arch.reservation.address = 0;
    signal_frames_start();
}

// The entry point is a global one.
void arch_reset_registers(struct thread *thread, uint64_t pc, uint64_t stack_pointer)
{
    thread->registers = (struct registers){.gpr = {[R1] = stack_pointer, [R12] = pc}, .pc = pc};
    // Nothing has changed the vector status since the kernel set it.
    struct extended_state *extended = &thread->engine->arch.extended;
    arch_save_extended(thread);
    memset(extended->vsr, 0, sizeof extended->vsr);
    memset(extended->vr, 0, sizeof extended->vr);
    extended->fpscr = 0;
}

void arch_copy_registers(struct thread *to, const struct thread *from)
{
    to->registers = from->registers;
    to->engine->arch.extended = from->engine->arch.extended;
    to->engine->arch.is_scv = from->engine->arch.is_scv;
}

// Only the kernel can ask for single steps.
bool arch_step(struct thread *thread)
{
    (void)thread;
    return true;
}

// Protection keys need the hashed page table, and are left as the guest has set them.
uint64_t arch_swap_key_rights(uint64_t rights)
{
    return rights;
}

// Only the bctr that leads to the lazy resolver comes here.
void arch_emulate(struct thread *thread, unsigned length)
{
    (void)length;
    thread->registers.pc = thread->registers.ctr;
}
