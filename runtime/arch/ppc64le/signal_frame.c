// Builds and unwinds the guest's signal frames, laid out as the kernel's are.
#include "runtime/arch/ppc64le/signal_frame.h"

#include <string.h>

#include "runtime/core/engine.h"
#include "runtime/core/hook.h"
#include "runtime/core/port.h"
#include "runtime/core/signals.h"
#include "runtime/core/space.h"
#include "runtime/core/vdso.h"

#define OUR_FRAME 0x646e69726769706dULL
// 64-bit, with vectors, VSX and floating point, in user mode with translation on, and little-endian.
#define USER_MSR 0x800000000280f033ULL

// What a context's v_regs points at.
struct vector_state {
    uint8_t vr[32][16];
    uint8_t vscr[16];
    uint32_t vrsave[4];
    uint64_t vsr_second_halves[32];
};

struct kernel_frame {
    uint64_t back_chain[16]; // the frame of the handler's caller
    ucontext_t context;
    uint64_t vsx_reserve[32]; // the kernel's context is longer than libc's
    // In place of the kernel's unused words and its trampoline.
    uint64_t mark, mode;
    struct mode_state modes;
    uint64_t info_address, context_address;
    siginfo_t info;
    uint8_t system_zone[512 - ARCH_RED_ZONE]; // the ABI protects more than programs may use
};

enum { RESTORER_CODE_SIZE = 12 };
extern const uint8_t signal_restorer_end[];
static uint64_t guest_restorer;

// The kernel takes no restorer from a program. It has one in the vDSO, but an emulator need not have a vDSO.
void signal_frames_start(void)
{
    const uint8_t *code = (const uint8_t *)(uintptr_t)arch_signal_restorer;
    if (guest_restorer)
        return;
    guest_restorer = hook_new_address(0);
    memcpy((void *)guest_restorer, code, signal_restorer_end - code);
}

// The vDSO's has an unwind table, without which GCC 12's unwinder aborts at a signal frame.
static uint64_t choose_restorer(void)
{
    uint64_t in_vdso = vdso_find_code((const void *)(uintptr_t)arch_signal_restorer, RESTORER_CODE_SIZE);
    return in_vdso ? in_vdso : guest_restorer;
}

uint64_t trapping_status(uint64_t fpscr)
{
    enum { ENABLED_SUMMARY = 1 << 30, INVALID_SUMMARY = 1 << 29, INVALID_KINDS = 0x01f80700, TO_STATUS = 22 };
    uint64_t enabled = (fpscr & 0xf8) << TO_STATUS;
    return fpscr & (ENABLED_SUMMARY | enabled | (enabled & INVALID_SUMMARY ? INVALID_KINDS : 0));
}

static void save_registers(const struct thread *thread, const struct caught_signal *signal, mcontext_t *machine)
{
    const struct registers *registers = &thread->registers;
    const struct extended_state *extended = &thread->engine->arch.extended;
    unsigned long *saved = machine->gp_regs;
    memcpy(saved, registers->gpr, sizeof registers->gpr);
    saved[SLOT_PC] = registers->pc;
    saved[SLOT_MSR] = USER_MSR;
    saved[SLOT_CTR] = registers->ctr;
    saved[SLOT_LR] = registers->lr;
    saved[SLOT_XER] = registers->xer;
    saved[SLOT_CR] = registers->cr;
    saved[SLOT_TRAP] = signal->fault.trap;
    saved[SLOT_DSISR] = signal->fault.dsisr;
    // Not from the context, where an emulator may have left something else.
    if (signal_bit(signal->info.si_signo) & RUNTIME_SIGNALS && signal->info.si_code > 0)
        saved[SLOT_DAR] = (uint64_t)signal->info.si_addr;
    for (size_t i = 0; i < COUNT_OF(extended->vsr); i++)
        memcpy(&machine->fp_regs[i], &extended->vsr[i][0], sizeof(double));
    uint64_t fpscr = extended->fpscr | signal->fault.fpscr;
    memcpy(&machine->fp_regs[SLOT_FPSCR], &fpscr, sizeof fpscr);
}

static struct vector_state vector_state_of(const struct extended_state *extended)
{
    struct vector_state vectors = {.vrsave = {extended->vrsave}};
    memcpy(vectors.vr, extended->vr, sizeof vectors.vr);
    memcpy(vectors.vscr, extended->vscr, sizeof vectors.vscr);
    for (size_t i = 0; i < COUNT_OF(extended->vsr); i++)
        vectors.vsr_second_halves[i] = extended->vsr[i][1];
    return vectors;
}

bool arch_push_signal_frame(struct thread *thread, uint64_t stack_top, const struct caught_signal *signal,
                            uint64_t handler, uint64_t restorer, struct signal_frame *frame)
{
    (void)restorer;
    struct engine *engine = thread->engine;
    struct registers *registers = &thread->registers;
    int number = signal->info.si_signo;
    frame->address = align_down(stack_top - sizeof(struct kernel_frame), 16);
    frame->size = stack_top - frame->address;
    struct kernel_frame *placed = (struct kernel_frame *)frame->address; // only for the addresses of its parts

    struct kernel_frame built = {
        .back_chain = {registers->gpr[R1]},
        .context.uc_stack = frame->stack,
        .mark = OUR_FRAME,
        .mode = frame->mode,
        .modes = frame->modes,
        .info_address = (uint64_t)&placed->info,
        .context_address = (uint64_t)&placed->context,
        .info = signal->info,
    };
    mcontext_t *machine = &built.context.uc_mcontext;
    memcpy(&built.context.uc_sigmask, &frame->mask, sizeof frame->mask);
    machine->signal = number;
    machine->handler = handler;
    machine->oldmask = frame->mask;
    machine->regs = (struct pt_regs *)placed->context.uc_mcontext.gp_regs;
    machine->v_regs = (vrregset_t *)align_up((uint64_t)placed->context.uc_mcontext.vmx_reserve, 16);
    save_registers(thread, signal, machine);
    struct vector_state vectors = vector_state_of(&engine->arch.extended);
    if (!guest_write(frame->address, &built, sizeof built) ||
        !guest_write((uint64_t)machine->v_regs, &vectors, sizeof vectors))
        return false;

    bool wants_info = engine->signals.actions[number].action.flags & SA_SIGINFO;
    registers->gpr[R1] = frame->address;
    registers->gpr[R3] = number;
    registers->gpr[R4] = wants_info ? built.info_address : (uint64_t)&placed->context.uc_mcontext;
    registers->gpr[R5] = registers->gpr[R6] = built.context_address;
    registers->pc = registers->ctr = registers->gpr[R12] = handler;
    registers->lr = choose_restorer();
    engine->arch.extended.fpscr = 0;
    engine->arch.reservation.address = 0;
    // The handler is entered by no call, which is where a red zone is marked.
    TOOLS_CALL(stack_grew, thread, frame->address - ARCH_RED_ZONE, ARCH_RED_ZONE);
    return true;
}

bool arch_read_signal_frame(const struct thread *thread, struct signal_frame *frame)
{
    struct kernel_frame found;
    const size_t skipped = offsetof(struct kernel_frame, context);
    frame->address = thread_stack_pointer(thread) - skipped;
    if (!guest_read((uint8_t *)&found + skipped, frame->address + skipped,
                    offsetof(struct kernel_frame, info_address) - skipped))
        return false;
    memcpy(&frame->mask, &found.context.uc_sigmask, sizeof frame->mask);
    frame->stack = found.context.uc_stack;
    frame->is_ours = found.mark == OUR_FRAME && found.mode < MODE_COUNT && found.modes.depth <= MODE_STACK_DEPTH;
    frame->mode = found.mode;
    frame->modes = found.modes;
    return true;
}

static bool pop_extended_state(struct extended_state *extended, const mcontext_t *machine)
{
    struct vector_state vectors = vector_state_of(extended);
    if (machine->v_regs && !guest_read(&vectors, (uint64_t)machine->v_regs, sizeof vectors))
        return false;
    memcpy(extended->vr, vectors.vr, sizeof vectors.vr);
    memcpy(extended->vscr, vectors.vscr, sizeof vectors.vscr);
    extended->vrsave = vectors.vrsave[0];
    for (size_t i = 0; i < COUNT_OF(extended->vsr); i++) {
        memcpy(&extended->vsr[i][0], &machine->fp_regs[i], sizeof(double));
        extended->vsr[i][1] = vectors.vsr_second_halves[i];
    }
    // If the handler has mended nothing, the instruction raises its exception again.
    memcpy(&extended->fpscr, &machine->fp_regs[SLOT_FPSCR], sizeof extended->fpscr);
    extended->fpscr &= ~trapping_status(extended->fpscr);
    return true;
}

bool arch_pop_signal_frame(struct thread *thread, const struct signal_frame *frame)
{
    struct registers *registers = &thread->registers;
    mcontext_t machine;
    if (!guest_read(&machine, frame->address + offsetof(struct kernel_frame, context.uc_mcontext), sizeof machine))
        return false;
    memcpy(registers->gpr, machine.gp_regs, sizeof registers->gpr);
    registers->pc = machine.gp_regs[SLOT_PC];
    registers->ctr = machine.gp_regs[SLOT_CTR];
    registers->lr = machine.gp_regs[SLOT_LR];
    registers->xer = machine.gp_regs[SLOT_XER];
    registers->cr = machine.gp_regs[SLOT_CR];
    thread->engine->arch.reservation.address = 0;
    return pop_extended_state(&thread->engine->arch.extended, &machine);
}
