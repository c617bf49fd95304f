// See trap_flag.h.
#include "runtime/arch/amd64/trap_flag.h"

#include "runtime/arch/amd64/decode.h"
#include "runtime/core/port.h"
#include "runtime/core/signals.h"
#include "runtime/core/space.h"

// Each handler runs without the flag, and translating again for every one would take far longer than stopping in it.
enum { MOST_IDLE_STOPS = 100000 };

static void stop_everywhere(struct engine *engine, bool stops)
{
    engine->cache.wants_flush |= engine->stops_everywhere != stops;
    engine->stops_everywhere = stops;
    engine->arch.idle_stops = 0;
}

struct single_step trap_flag_enter_handler(struct thread *thread, int signal)
{
    struct arch_engine *arch = &thread->engine->arch;
    struct single_step saved = arch->step;
    // An instruction that faults has not run, and one that traps by itself has no second trap.
    saved.owes_trap &= signal != SIGTRAP && thread->registers.pc != arch->stepped_pc;
    arch->step = (struct single_step){0};
    return saved;
}

void trap_flag_restore(struct engine *engine, struct single_step step)
{
    engine->arch.step = step;
    if (step.has_flag || step.owes_trap)
        stop_everywhere(engine, true);
}

static void raise_trap(struct thread *thread)
{
    enum { DEBUG_EXCEPTION = 1 };
    struct engine *engine = thread->engine;
    uint16_t pushed;
    if (engine->arch.step.has_pushed_flags && guest_read(&pushed, thread_stack_pointer(thread), sizeof pushed))
        guest_write(thread_stack_pointer(thread), &(uint16_t){pushed | TRAP_FLAG}, sizeof pushed);
    engine->arch.step.owes_trap = false;
    signal_raise_fault(thread, SIGTRAP, thread->registers.pc);
    engine->signals.fault.info.si_code = TRAP_TRACE;
    engine->signals.fault.fault.trap_number = DEBUG_EXCEPTION;
}

// The kernel returns from a system call with the flag set, so the next trap follows the next instruction.
static void begin_step(struct thread *thread)
{
    struct arch_engine *arch = &thread->engine->arch;
    uint8_t bytes[ARCH_MAX_INSTRUCTION_LENGTH];
    size_t available = sizeof bytes;
    arch->stepped_pc = thread->registers.pc;
    while (available && !guest_read(bytes, arch->stepped_pc, available))
        available--;
    struct instruction next;
    if (decode_instruction(arch->stepped_pc, bytes, available, &next) != DECODE_OK)
        return;
    ZydisMnemonic mnemonic = next.arch.decoded.mnemonic;
    arch->step.owes_trap = next.flow != FLOW_SYSCALL;
    arch->step.has_pushed_flags = mnemonic == ZYDIS_MNEMONIC_PUSHF || mnemonic == ZYDIS_MNEMONIC_PUSHFQ;
    uint16_t popped;
    if (may_set_trap_flag(&next) && guest_read(&popped, thread_stack_pointer(thread), sizeof popped))
        arch->step.has_flag = popped & TRAP_FLAG;
}

bool arch_step(struct thread *thread)
{
    struct engine *engine = thread->engine;
    if (engine->arch.step.owes_trap) {
        raise_trap(thread);
        return false;
    }
    if (engine->arch.step.has_flag)
        stop_everywhere(engine, true);
    else if (engine->stops_everywhere && ++engine->arch.idle_stops == MOST_IDLE_STOPS)
        stop_everywhere(engine, false);
    if (engine->cache.wants_flush)
        return false;
    if (engine->arch.step.has_flag)
        begin_step(thread);
    return true;
}
