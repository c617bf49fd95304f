// Reads and changes the context that the kernel gives the runtime's own signal handler.
#include <string.h>

#include "runtime/arch/ppc64le/emit_block.h"
#include "runtime/arch/ppc64le/signal_frame.h"
#include "runtime/core/space.h"

enum { MSR_FLOATING_POINT_TRAPS = 0x900 };

extern const uint8_t syscall_window_start[], syscall_window_end[], syscall_cancelled[];

bool arch_handler_start(struct engine *engine, const siginfo_t *info, ucontext_t *context)
{
    (void)engine, (void)info, (void)context;
    return false;
}

uint8_t *arch_context_pc(const ucontext_t *context)
{
    return (uint8_t *)context->uc_mcontext.gp_regs[SLOT_PC];
}

void arch_context_call(ucontext_t *context, void (*function)(void *), void *argument)
{
    const uint64_t room_for_frame = 512;
    unsigned long *registers = context->uc_mcontext.gp_regs;
    registers[R1] = align_down(registers[R1] - room_for_frame, 16);
    registers[R3] = (uint64_t)argument;
    registers[SLOT_PC] = registers[R12] = (uint64_t)function;
}

void arch_context_cancel_syscall(ucontext_t *context)
{
    uintptr_t pc = (uintptr_t)arch_context_pc(context);
    if (pc >= (uintptr_t)syscall_window_start && pc < (uintptr_t)syscall_window_end)
        context->uc_mcontext.gp_regs[SLOT_PC] = (uint64_t)syscall_cancelled;
}

// The last one at or before the address, or NULL.
static const struct fault_site *site_for(const struct code_block *block, const uint8_t *pc)
{
    const struct fault_site *site = block->sites + block->site_count;
    while (site > block->sites && block->code + site[-1].host_offset > pc)
        site--;
    return site > block->sites ? site - 1 : NULL;
}

bool arch_context_is_probe(const struct engine *engine, const ucontext_t *context)
{
    const uint8_t *pc = arch_context_pc(context);
    const struct code_block *block = cache_block_at(engine, pc);
    const struct fault_site *site = block ? site_for(block, pc) : NULL;
    return shadow_plane.is_used && (!site || block->code + site->host_offset != pc);
}

// A write to shadow is left out, and a read finds what the tool has asked for.
void arch_context_fail_probe(ucontext_t *context)
{
    enum { LWZ = 32, LBZ = 34, LHZ = 40 };
    uint32_t word = *(const uint32_t *)arch_context_pc(context);
    unsigned opcode = opcode_field(word);
    if (opcode == OP_LD || opcode == LWZ || opcode == LBZ || opcode == LHZ)
        context->uc_mcontext.gp_regs[rt_field(word)] = shadow_plane.when_unmapped * 0x0101010101010101ULL;
    context->uc_mcontext.gp_regs[SLOT_PC] += INSTRUCTION_SIZE;
}

uint64_t arch_context_leave_block(struct engine *engine, const struct code_block *block, ucontext_t *context,
                                  bool is_trap, struct arch_fault *fault)
{
    (void)is_trap;
    unsigned long *registers = context->uc_mcontext.gp_regs;
    const struct fault_site *site = site_for(block, arch_context_pc(context));
    static const struct fault_site entry;
    if (!site)
        site = &entry;
    for (enum scratch which = 0; which < SCRATCH_COUNT; which++)
        if (site->held >> which & 1)
            registers[block->arch.scratch[which]] = engine->arch.scratch[which];
    registers[THREAD] = (uint64_t)engine->thread;
    registers[SLOT_PC] = (uint64_t)engine->arch.interrupt;

    uint64_t fpscr = 0;
    memcpy(&fpscr, &context->uc_mcontext.fp_regs[SLOT_FPSCR], sizeof fpscr);
    bool may_trap = registers[SLOT_MSR] & MSR_FLOATING_POINT_TRAPS;
    *fault = (struct arch_fault){registers[SLOT_TRAP], registers[SLOT_DSISR], may_trap ? trapping_status(fpscr) : 0};
    fpscr &= ~fault->fpscr;
    memcpy(&context->uc_mcontext.fp_regs[SLOT_FPSCR], &fpscr, sizeof fpscr);
    return block->destination.pc + site->guest_offset;
}
