// The lean functions that translated code calls (see struct service), and the way in and out of translated code.
#pragma once

#include "runtime/core/engine.h"
#include "runtime/core/hook.h"

void service_drain(struct thread *thread, const struct service *service);
// data: the hook. Leaves its answer in engine->hooks.route.
void service_hook(struct thread *thread, const struct service *service);
// Enters the mode numbers[0] until the function that is being entered returns.
void service_enter_mode(struct thread *thread, const struct service *service);
// At that return. Leaves the key for looking up its target in engine->transfer.lookup_key.
void service_leave_mode(struct thread *thread, const struct service *service);

// Called for every exit, in lean context.
void service_exit(struct thread *thread);

// From host context: runs guest code at thread->registers.pc, on the rest of the current stack.
_Noreturn void thread_run(struct thread *thread);

// Points the lookup table at an indirect entry.
void lookup_table_fill(struct engine *engine, const struct fragment *fragment);

// Brings the thread's state in line with what a hook has answered.
void hook_conclude(struct thread *thread, enum hook_action action);
void thread_drop_scratch_registers(struct thread *thread);
