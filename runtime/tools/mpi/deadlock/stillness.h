// Whether anything in this process could still make an MPI call, other than the calls that it is in.
#pragma once

#include "runtime/tools/mpi/deadlock/statement.h"
#include "runtime/tools/mpi/state.h"

struct stillness {
    uint64_t oldest_call; // tells the call that has been in progress for longest from all others; 0 if there is none
    bool is_interrupted;  // that call is running a signal handler or a callback
    uint64_t activity;    // changes whenever a thread that may call MPI moves on
    enum obstacle obstacle;
};

// Any thread, with the lock held. With `asks_kernel` it also finds threads that are stopped, or woken and not yet
// running, which takes a descriptor for a moment.
struct stillness stillness_now(bool asks_kernel);

// Tool callbacks, which need no lock.
void stillness_syscall_before(struct thread *thread, const struct syscall *call);
void stillness_syscall_after(struct thread *thread, const struct syscall *call, long result);
void stillness_signal_entered(struct thread *thread, uint64_t frame);
void stillness_signal_returned(struct thread *thread, uint64_t frame);

// Around a callback or a signal handler, on the thread that runs it.
void stillness_interrupt(struct mpi_thread *thread);
void stillness_resume(struct mpi_thread *thread);
