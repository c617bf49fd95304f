// Watches for descriptors through which the guest can change code: those of /proc/PID/mem, and writable ones of a
// module's file. See code_changes.h. Host context.
//
// A descriptor is examined once, when it arrives. An ordinary write then costs the test of one bit.
#pragma once

#include <sys/stat.h>

#include "runtime/core/tool.h"

// Before the guest is loaded: examines the descriptors that it inherits.
void code_writers_start(void);
// After each system call that has not failed: examines the descriptors that it brought or mapped.
void code_writers_follow(const struct syscall *call, long result);
// For a new module with that file, before any of its code runs.
void code_writers_add_module(struct module *module, const struct stat *file);
// The guest's descriptors are about to be usable with no write call of this process: by a child, or asynchronously.
void code_writers_escape(void);

// Carries out write, pwrite64, writev, pwritev, pwritev2 or sendfile.
long guest_write_call(struct thread *thread, const struct syscall *call);
