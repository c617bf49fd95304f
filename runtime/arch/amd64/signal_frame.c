// Builds and unwinds the guest's signal frames, laid out as the kernel's are.
#include "runtime/arch/amd64/signal_frame.h"

#include <string.h>

#include "runtime/arch/amd64/processor.h"
#include "runtime/arch/amd64/trap_flag.h"
#include "runtime/core/engine.h"
#include "runtime/core/port.h"
#include "runtime/core/space.h"

enum { CONTEXT_HAS_XSTATE = 1, USER_CODE_SEGMENT = 0x33, USER_STACK_SEGMENT = 0x2b };
#define OUR_FRAME 0x646e69726769706dULL

// The runtime's own state travels in the context's reserved words.
struct runtime_state {
    uint64_t mark, mode;
    struct mode_state modes;
    struct single_step step;
};

struct kernel_frame {
    uint64_t return_address;
    uint64_t flags, link;
    stack_t stack;
    mcontext_t machine;
    uint64_t mask;
    siginfo_t info;
};

_Static_assert(sizeof(struct runtime_state) <= sizeof((mcontext_t *)0)->__reserved1, "it must fit in those words");

// In xsave's standard form, PKRU follows all the other components that a frame has.
enum { KEY_RIGHTS_SIZE = 8 };

static uint32_t frame_area_size(void)
{
    return processor.key_rights_offset ? processor.key_rights_offset + KEY_RIGHTS_SIZE : processor.extended_size;
}

static bool push_extended_state(const struct engine *engine, uint64_t address, uint32_t key_rights)
{
    uint8_t area[EXTENDED_AREA_SIZE + KEY_RIGHTS_SIZE + sizeof(uint32_t)] = {0};
    const uint32_t end_mark = FP_XSTATE_MAGIC2;
    struct _fpx_sw_bytes description = {
        .magic1 = FP_XSTATE_MAGIC1,
        .extended_size = frame_area_size() + sizeof end_mark,
        .xstate_bv = processor.components,
        .xstate_size = frame_area_size(),
    };
    memcpy(area, engine->arch.extended, processor.extended_size);
    if (processor.key_rights_offset) {
        description.xstate_bv |= 1U << KEY_RIGHTS;
        area[EXTENDED_HEADER + KEY_RIGHTS / 8] |= 1U << KEY_RIGHTS % 8;
        memcpy(area + processor.key_rights_offset, &key_rights, sizeof key_rights);
    }
    memcpy(area + EXTENDED_SOFTWARE, &description, sizeof description);
    memcpy(area + description.xstate_size, &end_mark, sizeof end_mark);
    return guest_write(address, area, description.extended_size);
}

bool arch_push_signal_frame(struct thread *thread, uint64_t stack_top, const struct caught_signal *signal,
                            uint64_t handler, uint64_t restorer, struct signal_frame *frame)
{
    struct registers *registers = &thread->registers;
    uint64_t extended = align_down(stack_top - frame_area_size() - sizeof(uint32_t), 64);
    frame->address = align_down(extended - sizeof(struct kernel_frame), 16) - 8;
    frame->size = stack_top - frame->address;

    struct kernel_frame built = {restorer, CONTEXT_HAS_XSTATE, .stack = frame->stack, .mask = frame->mask};
    greg_t *saved = built.machine.gregs;
    for (int reg = 0; reg < ARCH_GPR_COUNT; reg++)
        saved[context_slot_of(reg)] = (greg_t)registers->gpr[reg];
    saved[REG_RIP] = (greg_t)registers->pc;
    struct single_step step = trap_flag_enter_handler(thread, signal->info.si_signo);
    saved[REG_EFL] = (greg_t)registers->flags | (step.has_flag ? TRAP_FLAG : 0);
    saved[REG_CSGSFS] = USER_CODE_SEGMENT | (greg_t)USER_STACK_SEGMENT << 48;
    saved[REG_ERR] = (greg_t)signal->fault.error_code;
    saved[REG_TRAPNO] = (greg_t)signal->fault.trap_number;
    saved[REG_CR2] = (greg_t)signal->fault.address;
    saved[REG_OLDMASK] = (greg_t)frame->mask;
    built.machine.fpregs = (fpregset_t)extended;
    built.info = signal->info;
    struct runtime_state state = {OUR_FRAME, frame->mode, frame->modes, step};
    memcpy(built.machine.__reserved1, &state, sizeof state);
    uint32_t key_rights = arch_swap_key_rights(0);
    if (!push_extended_state(thread->engine, extended, key_rights) ||
        !guest_write(frame->address, &built, sizeof built))
        return false;
    arch_swap_key_rights(processor.first_key_rights);

    registers->gpr[RDI] = signal->info.si_signo;
    registers->gpr[RSI] = frame->address + offsetof(struct kernel_frame, info);
    registers->gpr[RDX] = frame->address + offsetof(struct kernel_frame, flags);
    registers->gpr[RAX] = 0;
    registers->gpr[RSP] = frame->address;
    registers->flags &= ~DIRECTION_FLAG;
    registers->pc = handler;
    extended_state_reset(thread->engine);
    return true;
}

bool arch_read_signal_frame(const struct thread *thread, struct signal_frame *frame)
{
    struct kernel_frame found;
    struct runtime_state state;
    frame->address = thread_stack_pointer(thread) - 8;
    if (!guest_read(&found, frame->address, offsetof(struct kernel_frame, info)))
        return false;
    memcpy(&state, found.machine.__reserved1, sizeof state);
    frame->mask = found.mask;
    frame->stack = found.stack;
    frame->is_ours = state.mark == OUR_FRAME && state.mode < MODE_COUNT && state.modes.depth <= MODE_STACK_DEPTH;
    frame->mode = state.mode;
    frame->modes = state.modes;
    return true;
}

// The guest may have changed anything here, and xrstor faults on a malformed area.
static bool pop_extended_state(struct engine *engine, uint64_t address)
{
    uint8_t *area = engine->arch.extended;
    struct _fpx_sw_bytes description;
    uint64_t present = 3; // x87 and SSE, which is all that a frame without the description holds
    uint32_t control = 0;
    bool is_read = guest_read(area, address, EXTENDED_HEADER);
    memcpy(&description, area + EXTENDED_SOFTWARE, sizeof description);
    if (is_read && description.magic1 == FP_XSTATE_MAGIC1) {
        is_read = guest_read(area, address, processor.extended_size);
        memcpy(&present, area + EXTENDED_HEADER, sizeof present);
    }
    uint32_t key_rights = 0;
    if (processor.key_rights_offset && present >> KEY_RIGHTS & 1)
        is_read &= guest_read(&key_rights, address + processor.key_rights_offset, sizeof key_rights);
    arch_swap_key_rights(key_rights);
    present &= processor.components;
    memset(area + EXTENDED_HEADER, 0, 64);
    memcpy(area + EXTENDED_HEADER, &present, sizeof present);
    memcpy(&control, area + EXTENDED_MXCSR, sizeof control);
    control &= processor.mxcsr_mask;
    memcpy(area + EXTENDED_MXCSR, &control, sizeof control);
    return is_read;
}

bool arch_pop_signal_frame(struct thread *thread, const struct signal_frame *frame)
{
    const uint64_t restored_flags = ARCH_ALL_FLAGS | GUEST_ONLY_FLAGS;
    struct registers *registers = &thread->registers;
    mcontext_t machine;
    if (!guest_read(&machine, frame->address + offsetof(struct kernel_frame, machine), sizeof machine))
        return false;
    for (int reg = 0; reg < ARCH_GPR_COUNT; reg++)
        registers->gpr[reg] = machine.gregs[context_slot_of(reg)];
    registers->pc = machine.gregs[REG_RIP];
    registers->flags = (registers->flags & ~restored_flags) | (machine.gregs[REG_EFL] & restored_flags);
    struct runtime_state state = {0};
    if (frame->is_ours)
        memcpy(&state, machine.__reserved1, sizeof state);
    state.step.has_flag = machine.gregs[REG_EFL] & TRAP_FLAG;
    trap_flag_restore(thread->engine, state.step);
    if (machine.fpregs)
        return pop_extended_state(thread->engine, (uint64_t)machine.fpregs);
    extended_state_reset(thread->engine);
    return true;
}
