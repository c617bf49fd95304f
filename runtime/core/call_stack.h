// Each guest stack's exact chain of calls, kept from the trace, and the interned stacks that findings and
// allocations refer to. Hook and host context, on the thread itself or with the world stopped.
#pragma once

#include "runtime/core/tool.h"

extern const struct tool call_stack_tool;

// Equal stacks have equal ids, and 0 is no stack. Ids stay valid for the life of the process.
typedef uint32_t stack_id;

struct code_span {
    uint64_t start, end;
};

// Whether an address is in the program's own code. If not, it may set *foreign to a range around it that has none
// either. It may use libc. While it is NULL, every address is the program's own.
extern bool (*call_stack_is_own_code)(uint64_t address, struct code_span *foreign);

// The top --num-callers frames, and if need be more, as far as the program's own code: `pc`, then its callers. A `pc`
// of 0 stands for the entry of the innermost function, which inside MPI is the MPI call. `skipped` leaves out that many
// innermost calls first, and needs a `pc` of 0.
stack_id call_stack_capture(struct thread *thread, uint64_t pc, unsigned skipped);

// The stack from the outermost of the wrappers that led straight to the innermost function, and that wrapper's kind.
// `wrapper_kind` gives 0 for a function that is none.
struct wrapped_call {
    stack_id stack;
    unsigned kind;
};
struct wrapped_call call_stack_capture_wrapped(struct thread *thread, unsigned (*wrapper_kind)(uint64_t function));

// Innermost first, as struct record_stack has them.
const code_ref *call_stack_frames(stack_id stack, size_t *depth);

enum { OWN_RANK = -1 };

// Interns a stack that was captured on a rank, which may be this one. The frames refer to this process's modules.
stack_id call_stack_import(long rank, const code_ref *frames, size_t depth);
// The rank of an imported stack, and otherwise OWN_RANK.
long call_stack_rank(stack_id stack);

// The run-time entry of the function `level` calls out from the innermost one, tail calls included; 0 past the last.
uint64_t call_stack_function(struct thread *thread, unsigned level);
// An address inside the call or jump that entered that function; 0 past the last.
uint64_t call_stack_site(struct thread *thread, unsigned level);

// A function that is running, and the stack pointer at its entry. Both are 0 if there is none.
struct entered_call {
    uint64_t function, stack_pointer;
};
struct entered_call call_stack_entry(struct thread *thread, unsigned level);
// The call that the outermost running instance of `function` has made.
struct entered_call call_stack_callee_of(struct thread *thread, uint64_t function);

// The running function whose frame holds an address on the stack, and where that function is. `pc` is where the
// innermost one is, or 0 if that has no frame yet. It never unwinds, and looks no further than a signal handler's
// frames.
struct holding_frame {
    uint64_t function, pc;
    uint64_t frame_address; // the canonical one: the stack pointer before the call
    uint64_t low;           // the canonical frame address of its callee, or 0 if it has none
};
bool call_stack_frame_holding(struct thread *thread, uint64_t pc, uint64_t address, struct holding_frame *holder);

// With probes.calls_paused, each question above is answered by unwinding. Before that is cleared, with the world
// stopped, this finds every thread's whole stack for the trace to go on from.
void call_stack_resume(void);

// The thread runs a signal handler at `handler` next, with this stack pointer; and it has returned from the handler
// that was entered with that stack pointer.
void call_stack_enter_handler(struct thread *thread, uint64_t handler, uint64_t interrupted_pc, uint64_t stack_pointer);
void call_stack_leave_handler(struct thread *thread, uint64_t stack_pointer);
