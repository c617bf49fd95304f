// A call from a probe to lean C that takes a fraction of a service's time. It keeps only the registers that C may
// change, and not the arithmetic flags. The function cannot see the guest's registers, and runs with its other flags.
#pragma once

#include "runtime/arch/amd64/emitter.h"

typedef void quick_function(struct thread *thread, const void *data, uint64_t value);

// For `emit_routines` in struct instrumenter.
const uint8_t *emit_quick_routine(struct emitter *emitter, quick_function *function);
// Cold code, which then jumps to `resume`. The value is in the first scratch register. The data is copied to just after
// the code, so that a call which is seldom made waits for one miss in the host's caches, not two.
void emit_quick_call(struct emitter *emitter, const uint8_t *routine, const void *data, size_t size,
                     const uint8_t *resume);
// For code that stands in for a routine: these save and restore up to nine registers, and load the arguments.
void emit_quick_save(struct emitter *emitter, const int *registers, size_t count);
void emit_quick_restore(struct emitter *emitter, const int *registers, size_t count);
void emit_quick_arguments(struct emitter *emitter, int data, int value);

// In such a function, these take the place of host_enter() and host_leave(). The first returns what the second needs.
uint64_t quick_call_enter_host(struct thread *thread);
void quick_call_leave_host(struct thread *thread, uint64_t flags);
