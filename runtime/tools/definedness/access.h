// The checked memory accesses of the precise step, and its reports, which all name the instruction at
// thread->registers.pc. Lean context.
#pragma once

#include "runtime/tools/definedness/registers.h"

void report_condition(struct thread *thread, origin_id origin);
void report_value(struct thread *thread, unsigned size, origin_id origin);
void report_access(struct thread *thread, uint64_t address, unsigned size, bool is_write);

void report_undefined_addresses(struct thread *thread, const struct plan *plan);

// Reports the undefined registers that form the plan's addresses, and defines them.
static inline void check_addresses(struct thread *thread, const struct plan *plan)
{
    if (UNLIKELY(thread->taint.words[0] & plan->address_gprs))
        report_undefined_addresses(thread, plan);
}

// Fills whole words of `undefined`, and as many `origins`. Returns false if it reported an invalid read, whose data
// counts as defined.
bool checked_load(struct thread *thread, uint64_t address, unsigned size, uint64_t *undefined, origin_id *origins);
// Reports an invalid write if `reports`.
void checked_store(struct thread *thread, uint64_t address, unsigned size, const uint64_t *undefined,
                   const origin_id *origins, bool reports);
// A store of defined bytes, of any size.
void checked_define(struct thread *thread, const struct plan *plan, uint64_t address, uint64_t size);

// Copies the guest's bytes. Returns false, with zeros, if they are not there; the instruction is then about to fault.
bool guest_values(struct thread *thread, void *to, uint64_t address, unsigned size);
