// What the memory checker offers the rest of the runtime. Call these only when options_check_memory() holds. Hook
// and host context, unless a function says lean.
#pragma once

#include "runtime/findings/finding.h"
#include "runtime/services/shadow/shadow.h"
#include "runtime/services/variables/variables.h"

extern const struct tool memcheck_tool;
// Comes ahead of definedness_tool, which saves the registers' shadow for a signal handler.
extern const struct tool retries_tool;

// As shadow_define(), for data that the innermost call has just brought in. --track-origins=all traces it to that call.
void shadow_define_received(uint64_t start, uint64_t size);

// At a function's entry: the undefined bits of the argument `index` (from 0), which is in a register. Lean.
uint64_t argument_undefined_bits(const struct thread *thread, unsigned index, origin_id *origin);

// ---- Findings. A `pc` of 0 means the entry of the innermost function.

// An access to bytes that forbid it: InvalidRead, InvalidWrite or MpiPendingAccess.
void memcheck_report_access(struct thread *thread, uint64_t pc, uint64_t address, uint64_t size, bool is_write);
// The same for an access that leaves its variable.
void memcheck_report_overrun(struct thread *thread, stack_id stack, const struct overrun *overrun, uint64_t size,
                             bool is_write);
void memcheck_report_condition(struct thread *thread, uint64_t pc, origin_id origin);
// An undefined address or jump target of `size` bytes.
void memcheck_report_value(struct thread *thread, uint64_t pc, unsigned size, origin_id origin);

// Adds to a finding where `address` lies: its detail, written into `text`, and the stacks that allocated and freed it.
void memcheck_describe_address(struct finding *finding, uint64_t address, char *text, size_t text_size);
// Adds the related stack of an origin, if it is known.
void memcheck_describe_origin(struct finding *finding, origin_id origin);

// ---- Undefined bits from other ranks. They have an origin even without --track-origins.

// The origin of bits that the call at `sent` has sent. `creation` may be 0. Calls must not overlap.
origin_id memcheck_received_origin(stack_id sent, origin_id creation);
// Where the bits were made undefined, on whichever rank; 0 if that is not known. Lean.
origin_id memcheck_creation(origin_id origin);
// Such an origin is a kind and a stack. These take it apart, and put it together with another stack. Lean.
stack_id memcheck_creation_stack(origin_id creation);
origin_id memcheck_creation_at(origin_id creation, stack_id stack);
// Whether origins are followed through registers. If not, the second must be called before the guest reads bits that
// have one; it needs host context and no lock.
bool memcheck_follows_origins(void);
void memcheck_follow_origins(void);

// ---- The heap, for the MPI layer.

// The array by which the caller of the innermost function knows the live block that holds the address. It is slow.
bool memcheck_name_heap_array(struct thread *thread, uint64_t address, struct variable *variable);

// Makes a block that the library allocated the program's own, as if malloc had been called at the current stack:
// undefined, and a leak if it is lost. Returns false if no heap block starts there. memcheck_disown_block undoes it.
bool memcheck_own_block(struct thread *thread, uint64_t start);
void memcheck_disown_block(struct thread *thread, uint64_t start);
// As shadow_make_undefined(), for memory that has just been handed out. A large range costs nothing until it is used.
void memcheck_make_fresh(uint64_t start, uint64_t size, origin_id origin);

// The call at `pinned_at` has put the byte in a window, so releasing the heap block that holds it is an
// MpiPendingAccess. Returns the block's start, or 0 if there is none. Pins are counted, and unpinning 0 does nothing.
uint64_t memcheck_pin_block(uint64_t address, stack_id pinned_at);
void memcheck_unpin_block(uint64_t start);

// The library has allocated these bytes as a part of the window that the program may load and store. The bytes beside
// them that are in no such part become red zones, until the second call, which must come before they are freed.
void memcheck_guard_window_part(const void *window, uint64_t start, uint64_t size, stack_id allocated);
void memcheck_unguard_window(const void *window);
// After the shadow of its memory has been replaced.
void memcheck_restore_window_guards(const void *window);

// MPI may register heap memory there with a device, so its pages must stay: see exposure.h. It covers the block at
// `start`, and returns false if the range may reach others. The arguments of calls into MPI need no such notice.
bool memcheck_expose(uint64_t start, uint64_t size);
// The same for all blocks from now on, where it is not known which ones a library uses.
void memcheck_expose_heap(void);

// Set by a tool that may know better what is wrong with the access at `pc`. The first finding at a place is the one
// shown.
extern void (*memcheck_before_invalid_access)(struct thread *thread, uint64_t pc, uint64_t address);
// Set by the MPI layer: the stack of the call that posted the unfinished operation at `address`, or 0.
extern stack_id (*memcheck_pending_owner)(uint64_t address);
