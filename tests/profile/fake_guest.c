// The stand-in for the core and for translated code.
#include "tests/profile/fake_guest.h"

#include "runtime/core/calls/unwind.h"
#include "runtime/core/probes.h"

struct process process;
struct thread guest;
struct module guest_module = {.id = 1, .path = "", .start = 0x100000, .end = 0x200000, .is_loaded = true};

enum { SLACK_WORDS = 264 }; // for the event that passes the limit

static uint64_t trace[2048 + SLACK_WORDS];

struct module *module_at(uint64_t address)
{
    return address >= guest_module.start && address < guest_module.end ? &guest_module : NULL;
}

code_ref module_code_ref(uint64_t address)
{
    return code_ref_make(module_at(address) ? guest_module.id : 0, address);
}

bool module_function_at(const struct module *module, uint64_t address, struct function_extent *extent)
{
    (void)module;
    uint64_t start = align_down(address, FUNCTION_SIZE);
    *extent = (struct function_extent){.start = start, .end = start + FUNCTION_SIZE};
    return true;
}

struct thread *world_threads(void)
{
    return &guest;
}

// The fake guest goes on tracing its calls.
void unwind_shadow_stack(struct thread *thread, size_t limit)
{
    (void)thread, (void)limit;
}

void unwind_forget_tables(void)
{
}

void guest_start(void)
{
    process.options = options_default();
    guest = (struct thread){.number = 1, .stack_low = STACK_TOP - STACK_SIZE, .stack_high = STACK_TOP + 4096};
    guest.trace_next = guest.trace_start = trace;
    guest.trace_limit = trace + COUNT_OF(trace) - SLACK_WORDS;
    guest.registers.pc = entry_of(1);
    guest.registers.gpr[ARCH_STACK_POINTER] = STACK_TOP;
    call_stack_tool.start();
    call_stack_tool.thread_started(&guest, NULL);
}

static void append(enum trace_event event, uint64_t payload, uint64_t stack_pointer, uint64_t site)
{
    *guest.trace_next++ = payload << TRACE_EVENT_BITS | event;
    *guest.trace_next++ = stack_pointer;
    *guest.trace_next++ = thread_instructions(&guest);
    if (event == TRACE_CALL || event == TRACE_JUMP)
        *guest.trace_next++ = site;
    if (guest.trace_next >= guest.trace_limit)
        trace_drain(&guest);
}

void guest_call(unsigned caller, unsigned callee, uint64_t stack_pointer)
{
    append(TRACE_CALL, entry_of(callee), stack_pointer, site_in(caller));
}

void guest_jump(unsigned from, unsigned to, uint64_t stack_pointer)
{
    append(TRACE_JUMP, entry_of(to), stack_pointer, site_in(from));
}

void guest_return(uint64_t target, uint64_t stack_pointer)
{
    append(TRACE_RETURN, target, stack_pointer, 0);
}

void guest_long_jump(unsigned to, uint64_t stack_pointer)
{
    guest_mark(TRACE_SWITCH, stack_pointer);
    // Where a call pushes nothing, longjmp ends with a return.
    if (!ARCH_CALL_PUSH)
        guest_return(site_in(to), stack_pointer);
}

void guest_mark(enum trace_event event, uint64_t stack_pointer)
{
    append(event, 0, stack_pointer, 0);
}

void thread_switch_libc(struct thread *thread)
{
    thread->lacks_libc = false;
}
