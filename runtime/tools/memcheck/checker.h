// What the files of the memory checker share. Hook and host context.
#pragma once

#include "runtime/core/hook.h"
#include "runtime/services/shadow/shadow.h"
#include "runtime/tools/memcheck/heap/heap.h"
#include "runtime/tools/memcheck/memcheck.h"
#include "runtime/tools/memcheck/operators.h"
#include "runtime/tools/memcheck/thread_state.h"

// ---- origin.c

enum origin_kind { ORIGIN_HEAP, ORIGIN_STACK, ORIGIN_REQUEST, ORIGIN_RECEIVED };
enum { ORIGIN_KIND_SHIFT = 30 };

origin_id origin_make(enum origin_kind kind, stack_id stack);
// The stack grew over these bytes. Lean.
void origin_stack_grew(struct thread *thread, uint64_t start, uint64_t size);
void origin_thread_started(struct thread *thread);
// Code addresses may now mean other places.
void origin_forget_places(void);
bool origin_describe(origin_id origin, struct related_stack *related);

// ---- received_origin.c

// The call that sent the bits, if they came from another rank. Lean.
bool origin_describe_sender(origin_id origin, struct related_stack *related);

// ---- print_origin.c

// The request of mpigrind.h.
void print_origin(const uint64_t request[6]);

// ---- report.c

// Reports a finding about `address`, unless it is a repeat. `origin` may be 0.
void report_at_address(struct thread *thread, struct finding finding, uint64_t address, origin_id origin);
// Reports the undefined bits that `mask` selects in a hooked function's argument, as an address or a condition.
void report_undefined_argument(struct thread *thread, uint64_t pc, unsigned index, uint64_t mask, bool is_address);
void report_invalid_jump(struct thread *thread);
void report_fatal_access(struct thread *thread, uint64_t fault_address);
// Turns the reports of invalid accesses in a range off or on again.
void report_ignore_range(uint64_t start, uint64_t size, bool ignored);

// Whether an access there is one to a frame that is gone, on the thread's own stack.
static inline bool is_in_released_frame(const struct thread *thread, uint64_t address)
{
    return thread_is_below_stack_pointer(thread, address) && shadow_find(address, 1, SHADOW_RELEASED) == 0;
}

// ---- describe.c

// Names a range in reports. Takes `name`, and returns a handle for describe_forget(), which says if it was valid.
uint64_t describe_name_range(uint64_t start, uint64_t size, char *name, stack_id stack);
bool describe_forget(uint64_t handle);
// Logs where an address lies, with its stacks. `origin` may be 0.
void describe_in_log(uint64_t address, origin_id origin);

// ---- window_guards.c

// The part of a window that holds `address`, or that has it in a red zone.
bool window_guards_find(uint64_t address, struct heap_block *block);

// ---- malloc_hooks.c, allocator_call.c, string_hooks.c, requests.c

void malloc_hook_libc(const struct module *libc);
// Reports a bad release of the block at `start`.
void malloc_report_free(struct thread *thread, enum finding_kind kind, stack_id stack, uint64_t start);

// Gives the range that shadow. A large one then takes no memory until it is used.
void memcheck_reset_shadow(uint64_t start, uint64_t size, uint8_t value);

void string_hook_libc(const struct module *libc);

bool requests_handle(struct thread *thread, const uint64_t request[6], uint64_t *result);
