// The checked memory accesses of the precise step, and its reports, which all name the instruction at
// thread->registers.pc. Lean context.
#pragma once

#include "runtime/core/space.h"
#include "runtime/tools/definedness/registers.h"

void report_condition(struct thread *thread, origin_id origin);
void report_value(struct thread *thread, unsigned size, origin_id origin);
void report_access(struct thread *thread, uint64_t address, unsigned size, bool is_write);

void report_undefined_addresses(struct thread *thread, const struct step_plan *plan);

// Reports the undefined registers that form the plan's addresses, and defines them.
static inline void check_addresses(struct thread *thread, const struct step_plan *plan)
{
    if (UNLIKELY(thread->taint.words[0] & plan->address_gprs))
        report_undefined_addresses(thread, plan);
}

// The usual access is to addressable bytes that are each wholly defined or wholly undefined, and needs no call. A
// fault maps whatever shadow is missing within the guest's window.
#define UNDEFINED_BYTES (SHADOW_UNDEFINED * 0x0101010101010101ULL)
typedef uint64_t unaligned_u64 __attribute__((aligned(1), may_alias));
typedef uint32_t unaligned_u32 __attribute__((aligned(1), may_alias));

static inline bool is_in_window(uint64_t address)
{
    return LIKELY(address < GUEST_WINDOW_END - ARCH_VECTOR_SIZE);
}

// The shadow of the first 8 of `size` bytes.
static inline uint64_t shadow_word_at(uint64_t address, unsigned size)
{
    return *(const unaligned_u64 *)(address + SHADOW_OFFSET) & ones(size * 8);
}

// Each of these two returns false if the access is not the usual one. They know nothing of origins.
static inline bool load_word(uint64_t address, unsigned size, uint64_t *undefined)
{
    if (!is_in_window(address))
        return false;
    uint64_t shadow = shadow_word_at(address, size);
    *undefined = shadow * UINT8_MAX;
    return LIKELY(!(shadow & ~UNDEFINED_BYTES));
}

static inline bool store_word(uint64_t address, unsigned size, uint64_t undefined)
{
    uint64_t shadow = undefined & UNDEFINED_BYTES;
    if (!is_in_window(address) || shadow * UINT8_MAX != undefined)
        return false;
    uint64_t before = shadow_word_at(address, size);
    if (before == shadow)
        return true;
    if (UNLIKELY(before & ~UNDEFINED_BYTES))
        return false;
    // The bytes beside these may be another thread's.
    if (size >= 8)
        *(unaligned_u64 *)(address + SHADOW_OFFSET) = shadow;
    else if (size == 4)
        *(unaligned_u32 *)(address + SHADOW_OFFSET) = shadow;
    else
        for (unsigned i = 0; i < size; i++)
            *(uint8_t *)(address + SHADOW_OFFSET + i) = shadow >> 8 * i;
    return true;
}

// Fills whole words of `undefined`, and as many `origins`. Returns false if it reported an invalid read, whose data
// counts as defined.
bool checked_load(struct thread *thread, uint64_t address, unsigned size, uint64_t *undefined, origin_id *origins);
// The same for a plan with `may_overrun`.
bool overrunning_load(struct thread *thread, uint64_t address, unsigned size, uint64_t *undefined, origin_id *origins);
// Reports an invalid write if `reports`.
void checked_store(struct thread *thread, uint64_t address, unsigned size, const uint64_t *undefined,
                   const origin_id *origins, bool reports);
// A store of defined bytes, of any size.
void checked_define(struct thread *thread, const struct step_plan *plan, uint64_t address, uint64_t size);

// Copies the guest's bytes. Returns false, with zeros, if they are not there; the instruction is then about to fault.
bool guest_values(struct thread *thread, void *to, uint64_t address, unsigned size);
