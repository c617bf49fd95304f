// All that the core needs from an architecture: a port implements these functions, and has the types and constants of
// the headers in its include/ folder. docs/porting.md is the guide. Host context, unless a comment says otherwise.
#pragma once

#include <signal.h>
#include <ucontext.h>

#include "runtime/core/instrumenter.h"
#include "runtime/core/modes.h"

// The core's own types, which a port knows from engine.h and translate.h.
struct arch_fault;
struct caught_signal;
struct fragment;
struct prefix;

// ---- The processor

// Ends the process with a message if this processor lacks something that translated code needs.
void arch_start(void);
// What the guest is given for an entry of the kernel's auxiliary vector, with the features hidden that it must not use.
uint64_t arch_auxiliary_value(uint64_t type, uint64_t value);
// On the thread itself, before it runs guest code.
void arch_thread_start(struct thread *thread);
// The state that a new program starts with, and that a new thread takes from its parent.
void arch_reset_registers(struct thread *thread, uint64_t pc, uint64_t stack_pointer);
void arch_copy_registers(struct thread *to, const struct thread *from);

// Lean. The extended state is the vector and floating-point registers.
void arch_save_extended(struct thread *thread);
void arch_restore_extended(struct thread *thread);
void arch_set_thread_pointer(uint64_t pointer);
uint64_t arch_thread_pointer(void);

// Carries out the FLOW_EMULATED instruction at thread->registers.pc, and moves past it.
void arch_emulate(struct thread *thread, unsigned length);

// At an ENTRY_STOP: lets a guest that has asked the processor for single steps take one. True to run the code there;
// false to enter thread->registers.pc afresh.
bool arch_step(struct thread *thread);

// Gives this thread those rights to memory with protection keys, and returns the ones that it had. 0 is every right.
uint64_t arch_swap_key_rights(uint64_t rights);

// ---- The ABI

uint64_t arch_argument(const struct thread *thread, unsigned index);
// Where an argument that is not in a register lies, for a function that was entered with that stack pointer.
uint64_t arch_argument_address(uint64_t stack_pointer, unsigned index);
void arch_set_argument(struct thread *thread, unsigned index, uint64_t value);
// At a function's entry.
uint64_t arch_return_address(const struct thread *thread);
void arch_set_return_address(struct thread *thread, uint64_t address);
// Goes back to the caller from there.
void arch_return(struct thread *thread);
// Undoes that, so that the next return goes to `address`.
void arch_undo_return(struct thread *thread, uint64_t address);
// Writes ARCH_THUNK_SIZE bytes of guest code that jump to `target`.
void arch_write_thunk(uint8_t *thunk, uint64_t target);
// The stack pointer that glibc's longjmp would restore from that jmp_buf, or 0 if it is not known. Hook context too.
uint64_t arch_jump_buffer_stack(const struct thread *thread, uint64_t buffer);

// The address of a client request's words, and where its answer goes, which holds the default until then.
uint64_t arch_client_request(const struct thread *thread, unsigned *result_register);

// ---- The code in a module's file. Hook context too.

// Whether the linker made the code that starts there, outside the sections of the PLT, to pass a call on.
bool arch_is_stub(const struct module *module, uint64_t address);
// The address that stands for the function that a call to `entry` enters; 0 if it is no function of its own.
uint64_t arch_function_entered(const struct module *module, uint64_t entry);
// The other address at which the function at `start` may be called, or `start` if there is none.
uint64_t arch_second_entry(const struct module *module, uint64_t start);
// Visits the routines that an IFUNC resolver chooses from, where its library also calls them directly.
void arch_visit_ifunc_choices(const struct module *module, const struct symbol *resolver,
                              void (*visit)(uint64_t routine, void *context), void *context);

// Whether a branch, call or return may go on to the next instruction instead.
bool arch_is_conditional(const struct instruction *instruction);
// The start of the routine that may hold `pc`, if it is a string routine in assembly with no IFUNC in a static link;
// or 0.
uint64_t arch_lone_string_routine_at(const struct module *module, uint64_t pc);
// The 64-bit word that the relocation stores, given its object's bias and its symbol's address. False for a kind
// that position-independent C with no thread-local data does not need.
bool arch_relocation_value(const Elf64_Rela *relocation, uint64_t bias, uint64_t symbol, uint64_t *value);

// ---- System calls

struct syscall;
void arch_read_syscall(const struct thread *thread, struct syscall *call);
// The index among ARCH_SYSCALL_REGISTERS of the one that held an argument of the thread's system call.
unsigned arch_syscall_argument_place(const struct thread *thread, unsigned index);
// With thread->registers.pc already past the instruction. Returns the registers that it wrote, a bit each.
uint32_t arch_finish_syscall(struct thread *thread, long result);
// Carries out a call that only this architecture has; false for any other.
bool arch_own_syscall(struct thread *thread, const struct syscall *call, long *result);

enum { SYSCALL_RESTART = -512 };

// Return -errno on failure, and touch no thread-local data. Any context.
long raw_syscall(long number, long a, long b, long c, long d, long e, long f);
// Returns SYSCALL_RESTART, with the call not made, if *pending is or becomes non-zero before the kernel acts.
long interruptible_syscall(const volatile int *pending, long number, const uint64_t arguments[6]);

// ---- Translation

// `bytes` holds the `available` bytes that the guest has at `address`.
enum decode_result decode_instruction(uint64_t address, const uint8_t *bytes, size_t available,
                                      struct instruction *instruction);

// Whether the block can go on to hold its last instruction; and whether it must end there.
bool arch_block_has_room(const struct block_source *source);
bool arch_block_must_end(const struct instruction *instruction);

// These append to the thread's cache. The first comes once, ahead of all else.
void arch_emit_trampolines(struct engine *engine);
void arch_emit_prefix(struct engine *engine, const struct prefix *prefix);
void arch_emit_link(struct engine *engine, struct destination destination);
// A link to a function that runs in place of the one that was called, perhaps just after service_enter_mode.
void arch_emit_redirect(struct engine *engine, struct destination destination, bool has_entered_mode);
// Runs a hook, and then whichever of `run`, `unchecked` and a return it asks for.
void arch_emit_hook(struct engine *engine, const struct service *hook, struct destination run,
                    struct destination unchecked);
void arch_emit_service(struct engine *engine, const struct service *service);

// Points the jump at `patch` to `code`. Lean.
void arch_patch_jump(uint8_t *patch, const uint8_t *code);
// Makes a call's landing lead to `code`. Lean.
void arch_link_landing(uint8_t *landing, const uint8_t *code);
// If `patch` is of a jump at the end of the hot code, rewrites that end so that what is emitted next follows on
// instead.
bool arch_drop_last_jump(struct engine *engine, uint8_t *patch);
// Makes whatever still leads to the fragment go to the dispatcher instead.
void arch_divert(struct engine *engine, const struct fragment *fragment);
// Lean.
unsigned arch_lookup_slot(unsigned key, uint64_t pc);
struct destination arch_lookup_destination(const struct thread *thread);

// Translated code reaches a prefix with some guest state spilled. These go from there to exact state, and back.
void arch_make_exact(struct thread *thread, enum entry entry);
void arch_prepare_entry(struct thread *thread, struct destination destination);

// Lean: loads thread->registers and jumps to engine->transfer.resume.
_Noreturn void arch_resume(struct thread *thread);

// ---- The pieces of a block, in the order in which block_driver.c asks for them.

// Only for a clean version that counts: adds its accesses to block->profile, and may set block->counted_before.
void arch_describe_block(struct emitter *emitter);
// Chooses scratch registers. A precise version starts with them spilled as the clean version leaves them for it.
void arch_start_block(struct emitter *emitter);
// Only with ARCH_KEEPS_LOOPS: the place to which the block's last instruction jumps back.
void arch_emit_loop_head(struct emitter *emitter);
// A write to the poll page.
void arch_emit_poll(struct emitter *emitter);
// Leaves with EXIT_STALE unless the guest's code is still source->bytes.
void arch_emit_self_check(struct emitter *emitter);
void arch_emit_block_event_start(struct emitter *emitter);
// Adds to thread_instructions(), and without a trace event to the block's executions.
void arch_emit_counters(struct emitter *emitter);
// Brings the spilled state to what the clean version will have when it jumps here.
void arch_emit_precise_entry(struct emitter *emitter);
// A write to the pause page.
void arch_emit_pause(struct emitter *emitter);
// Puts the instruction's addresses in the block's event.
void arch_emit_access_trace(struct emitter *emitter);
// Copies an instruction that transfers no control.
void arch_emit_instruction(struct emitter *emitter);
// Ends the event, carries out any transfer by the last instruction, and leaves the block.
void arch_emit_ending(struct emitter *emitter);

// For instrumenters. Emits a call of service.function in lean context, which keeps every register and flag but for what
// that changes. thread->registers then holds the guest's values, at least for the registers that the block uses.
void arch_emit_call(struct emitter *emitter, struct service service);
// For a service that must see the guest's values even in the scratch registers. The first fills in numbers[0] and [1].
// The second is lean, and comes before and after the service's work.
void emitter_describe_scratch(const struct emitter *emitter, struct service *service);
void service_swap_scratch(struct thread *thread, const struct service *service);

// ---- Signals. The first group runs in the runtime's own handler.

// Comes first, and leaves any processor mode of the guest's that C code cannot run in. Returns true if such a mode
// caused the signal outside the guest's own instructions, and it has been dealt with. `engine` may be NULL.
bool arch_handler_start(struct engine *engine, const siginfo_t *info, ucontext_t *context);
uint8_t *arch_context_pc(const ucontext_t *context);
// Makes the interrupted code continue in `function`, which never returns.
void arch_context_call(ucontext_t *context, void (*function)(void *), void *argument);
// Makes an interrupted interruptible_syscall() return SYSCALL_RESTART if the kernel has not acted.
void arch_context_cancel_syscall(ucontext_t *context);
bool arch_context_is_probe(const struct engine *engine, const ucontext_t *context);
// Passes over a probe whose shadow does not exist, as if it had found forbidden bytes.
void arch_context_fail_probe(ucontext_t *context);
// Makes the context of a fault in `block` exact, and sends it to the dispatcher. Returns the guest's pc, which for a
// trap is past the instruction if ARCH_TRAP_PASSES.
uint64_t arch_context_leave_block(struct engine *engine, const struct code_block *block, ucontext_t *context,
                                  bool is_trap, struct arch_fault *fault);
// The runtime's handlers return through this.
void arch_signal_restorer(void);

// What a guest's signal frame holds besides its registers.
struct signal_frame {
    uint64_t address, size;
    uint64_t mask;
    stack_t stack;
    uint32_t mode;
    struct mode_state modes;
    bool is_ours; // false for one that the guest made up, which has no modes
};

// Builds a frame below `stack_top`, fills in its address and size, and sets the registers to enter `handler`.
// False if the stack is not writable.
bool arch_push_signal_frame(struct thread *thread, uint64_t stack_top, const struct caught_signal *signal,
                            uint64_t handler, uint64_t restorer, struct signal_frame *frame);
// At sigreturn: reads the frame, and then restores the registers from it. False if it is not readable.
bool arch_read_signal_frame(const struct thread *thread, struct signal_frame *frame);
bool arch_pop_signal_frame(struct thread *thread, const struct signal_frame *frame);
