// The guest's system calls and client requests. Host context. Handlers return as system calls do.
#pragma once

#include "runtime/core/engine.h"
#include "runtime/core/loader.h"
#include "runtime/core/tool.h"

// Each carries out the instruction of that length at thread->registers.pc, and moves past it. A system call that a
// signal must precede stays where it is.
void system_call(struct thread *thread, unsigned length);
void client_request(struct thread *thread, unsigned length);

// Makes the call as it is. The thread counts as stopped meanwhile, and a signal interrupts it as it would natively.
long syscall_pass_on(struct thread *thread, const struct syscall *call);
// Gives the guest the call's result, with thread->registers.pc already past the instruction.
void syscall_conclude(struct thread *thread, long result);

// ---- clone.c

long guest_clone(struct thread *thread, const struct syscall *call);
_Noreturn void guest_thread_exit(struct thread *thread, int status);

// ---- exec.c

long guest_exec(struct thread *thread, const struct syscall *call);

// ---- descriptors.c

bool descriptor_is_protected(uint64_t descriptor);
long guest_close_range(unsigned first, unsigned last, unsigned flags);
// Around an exec: gives back the part of the limit that the runtime took for its descriptors, and takes it again.
void descriptors_hand_over(bool is_handed_over);

// ---- proc_self.c

void proc_self_start(struct guest_start start);
struct guest_range proc_self_auxiliary_vector(void);
// Whether the path is this process's /proc/self/exe.
bool proc_self_is_exe(const char *path);
// Carries out getdents or getdents64, and leaves the runtime's descriptors out of /proc/self/fd and fdinfo.
long guest_list_folder(struct thread *thread, const struct syscall *call);
// Carries out a call that takes a path, at that argument, so that /proc/self shows the guest.
long guest_path_call(struct thread *thread, const struct syscall *call, unsigned path_index);
