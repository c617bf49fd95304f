// Reads and changes the context that the kernel gives the runtime's own signal handler.
#include "runtime/arch/amd64/emit_block.h"
#include "runtime/arch/amd64/signal_frame.h"
#include "runtime/core/port.h"
#include "runtime/core/space.h"

extern const uint8_t syscall_window_start[], syscall_window_end[], syscall_cancelled[];

// The kernel leaves this flag as the interrupted code had it.
static void stop_checking_alignment(void)
{
    __asm__ volatile("lea -%c0(%%rsp), %%rsp; pushfq; andq %1, (%%rsp); popfq; lea %c0(%%rsp), %%rsp"
                     :
                     : "i"(ARCH_RED_ZONE), "i"(~ALIGNMENT_CHECK_FLAG)
                     : "cc", "memory");
}

// A probe may be misaligned where the guest's access is not, so one that faults for that reason is single-stepped with
// the check off. Any other single step is the guest's: see trap_flag.h.
bool arch_handler_start(struct engine *engine, const siginfo_t *info, ucontext_t *context)
{
    stop_checking_alignment();
    greg_t *flags = &context->uc_mcontext.gregs[REG_EFL];
    if (!engine)
        return false;
    if (info->si_signo == SIGBUS && info->si_code == BUS_ADRALN && arch_context_is_probe(engine, context)) {
        *flags = (*flags & ~ALIGNMENT_CHECK_FLAG) | TRAP_FLAG;
        engine->arch.is_stepping_a_probe = true;
        return true;
    }
    if (info->si_signo != SIGTRAP || info->si_code != TRAP_TRACE || !(*flags & TRAP_FLAG))
        return false;
    *flags = (*flags & ~TRAP_FLAG) | (engine->arch.is_stepping_a_probe ? ALIGNMENT_CHECK_FLAG : 0);
    engine->arch.step.has_flag |= !engine->arch.is_stepping_a_probe;
    engine->arch.is_stepping_a_probe = false;
    return true;
}

uint8_t *arch_context_pc(const ucontext_t *context)
{
    return (uint8_t *)context->uc_mcontext.gregs[REG_RIP];
}

void arch_context_call(ucontext_t *context, void (*function)(void *), void *argument)
{
    greg_t *registers = context->uc_mcontext.gregs;
    registers[REG_RSP] = (greg_t)align_down(registers[REG_RSP] - ARCH_RED_ZONE, 16) - 8;
    registers[REG_RDI] = (greg_t)argument;
    registers[REG_RIP] = (greg_t)function;
    registers[REG_EFL] &= ~GUEST_ONLY_FLAGS;
}

void arch_context_cancel_syscall(ucontext_t *context)
{
    uintptr_t pc = (uintptr_t)arch_context_pc(context);
    if (pc >= (uintptr_t)syscall_window_start && pc < (uintptr_t)syscall_window_end)
        context->uc_mcontext.gregs[REG_RIP] = (greg_t)syscall_cancelled;
}

// With probes, a guest instruction keeps a %gs prefix only while the register is lent to it.
bool arch_context_is_probe(const struct engine *engine, const ucontext_t *context)
{
    return shadow_plane.is_used && !engine->arch.has_lent_gs && *arch_context_pc(context) == SEGMENT_GS;
}

// A write to shadow is left out. A read is part of a test, which goes on at its jump with the result of a failure.
void arch_context_fail_probe(ucontext_t *context)
{
    greg_t *registers = context->uc_mcontext.gregs;
    struct instruction probe;
    bool is_test = false;
    do {
        decode_instruction(registers[REG_RIP], arch_context_pc(context), ARCH_MAX_INSTRUCTION_LENGTH, &probe);
        is_test |= !writes_memory(&probe);
        if (probe.flow == FLOW_NEXT)
            registers[REG_RIP] += probe.length;
    } while (is_test && probe.flow == FLOW_NEXT);
    if (is_test)
        registers[REG_EFL] &= ~ZYDIS_CPUFLAG_ZF;
}

static void restore_guest_registers(const struct arch_engine *arch, const struct code_block *block,
                                    const struct fault_site *site, greg_t *registers)
{
    if (site->state & SITE_BORROWED)
        registers[context_slot_of(site->borrowed)] = (greg_t)arch->borrowed;
    for (unsigned which = 0; which < COUNT_OF(arch->scratch); which++)
        if (site->state & (SITE_SCRATCH_0 << which))
            registers[context_slot_of(block->arch.scratch[which])] = (greg_t)arch->scratch[which];
    if (site->state & SITE_LOOKUP) {
        registers[REG_RCX] = (greg_t)arch->lookup_rcx;
        registers[REG_R11] = (greg_t)arch->lookup_r11;
    }
    if (site->state & SITE_PUSHED)
        registers[REG_RSP] += 8;
    if (site->state & SITE_FLAGS) {
        uint64_t flags = (arch->flags >> 8 & 0xff) | (arch->flags & 1 ? OVERFLOW_FLAG : 0);
        registers[REG_EFL] = (greg_t)((registers[REG_EFL] & ~ARCH_ALL_FLAGS) | (flags & ARCH_ALL_FLAGS));
    }
}

uint64_t arch_context_leave_block(struct engine *engine, const struct code_block *block, ucontext_t *context,
                                  bool is_trap, struct arch_fault *fault)
{
    greg_t *registers = context->uc_mcontext.gregs;
    unsigned offset = arch_context_pc(context) - block->code;
    const struct fault_site *site = block->sites;
    while (site + 1 < block->sites + block->site_count && site[1].host_offset <= offset - is_trap)
        site++;
    uint64_t pc = block->destination.pc + site->guest_offset;
    if (site->state & SITE_VERBATIM)
        pc += offset - site->host_offset;
    uint64_t uncounted = site->state & SITE_LOOP_COUNT ? registers[context_slot_of(block->arch.scratch[1])] : 0;
    thread_add_instructions(engine->thread, (int64_t)uncounted);
    if (block->looped)
        *block->looped += uncounted;
    restore_guest_registers(&engine->arch, block, site, registers);
    if (engine->arch.has_lent_gs)
        service_reclaim_gs(engine->thread, NULL);
    *fault = (struct arch_fault){registers[REG_ERR], registers[REG_TRAPNO], registers[REG_CR2]};
    registers[REG_RIP] =
        (greg_t)(site->spare_size ? engine->arch.interrupt_with_vector[site->spare_size / 32][site->spare_vector]
                                  : engine->arch.interrupt);
    return pc;
}
