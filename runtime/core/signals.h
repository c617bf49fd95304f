// The guest's signals. The runtime's own handler only notes a signal and gets the thread to the dispatcher, which
// builds the guest's frame from exact registers. Host context.
//
// The kernel's mask is the guest's, except that SIGSEGV and SIGBUS are never blocked, since the runtime lives on
// them, and that everything else is blocked from a signal's arrival to its delivery.
#pragma once

#include "runtime/core/engine.h"

enum { SIGNAL_COUNT = 64, SIGNAL_STACK_DISARMS = INT32_MIN /* the kernel's SS_AUTODISARM */ };

// struct sigaction as the kernel takes it.
struct kernel_action {
    uint64_t handler, flags, restorer, mask;
};

struct guest_action {
    struct kernel_action action;
    enum mode mode; // a handler runs in the mode that installed it
};

static inline bool signal_can_end_job(int number)
{
    return number == SIGTERM || number == SIGINT || number == SIGHUP || number == SIGQUIT;
}

static inline uint64_t signal_bit(int number)
{
    return 1ULL << (number - 1);
}

#define RUNTIME_SIGNALS (signal_bit(SIGSEGV) | signal_bit(SIGBUS))

static inline bool signal_is_waiting(const struct engine *engine)
{
    return *(const volatile int *)&engine->signals.pending.info.si_signo || engine->signals.fault.info.si_signo;
}

// ---- signal_handler.c

void signal_handler(int number, siginfo_t *info, void *context);
// Gives the thread's handler its stack, and takes it away.
void signal_stack_start(struct thread *thread);
void signal_stack_end(void);
// The kernel's mask.
void signals_block_all(void);
void signals_set_mask(uint64_t guest_mask);
// Ends the process as that signal does by default.
_Noreturn void signal_die(int number);

// ---- signal_delivery.c

// Makes a fault of the instruction at thread->registers.pc wait for delivery.
void signal_raise_fault(struct thread *thread, int number, uint64_t address);
// Sets the registers to enter a waiting signal's handler, or ends the process if that is what the signal does.
void signal_deliver(struct thread *thread);
// Returns SYSCALL_RESTART, or 0 with every register restored.
long signal_return(struct thread *thread);

// ---- signal_calls.c

// Whether the signal ends a process by default.
bool signal_is_fatal(int number);
// Takes over the dispositions and the mask that the process inherited, and leaves all signals blocked.
void signals_start(struct thread *thread);
// Gives the kernel what the guest's action for that signal needs.
void signal_install(const struct guest_action *actions, int number);
// Leaves the kernel with the guest's own mask and ignored signals, for an exec; and undoes that.
void signals_hand_over(struct thread *thread);
void signals_take_back(struct thread *thread);

// These return as system calls do.
long guest_sigaction(struct thread *thread, int number, uint64_t action, uint64_t old_action, uint64_t mask_size);
long guest_sigprocmask(struct thread *thread, int how, uint64_t mask, uint64_t old_mask, uint64_t mask_size);
long guest_sigaltstack(struct thread *thread, uint64_t stack, uint64_t old_stack);
// Fails with SYSCALL_RESTART if a signal has arrived under the old mask.
long signals_change_mask(struct engine *engine, uint64_t mask);
// As sigaltstack reports it at this stack pointer.
stack_t signal_stack_at(const struct engine *engine, uint64_t stack_pointer);
