// Loads and stores of shadow memory for the precise step, and when they are findings.
#include "runtime/tools/definedness/access.h"

#include "runtime/services/shadow/shadow.h"

struct definedness_reporter definedness_reporter;

enum { SMALLEST_PARTIAL_LOAD = 4 };

void report_condition(struct thread *thread, origin_id origin)
{
    host_enter(thread);
    definedness_reporter.condition(thread, thread->registers.pc, definedness_tracks_origins ? origin : 0);
    host_leave(thread);
}

void report_value(struct thread *thread, unsigned size, origin_id origin)
{
    host_enter(thread);
    definedness_reporter.value(thread, thread->registers.pc, size, definedness_tracks_origins ? origin : 0);
    host_leave(thread);
}

void report_access(struct thread *thread, uint64_t address, unsigned size, bool is_write)
{
    host_enter(thread);
    definedness_reporter.access(thread, thread->registers.pc, address, size, is_write);
    host_leave(thread);
}

void report_undefined_addresses(struct thread *thread, const struct step_plan *plan)
{
    const struct register_shadow *shadow = register_shadow_of(thread);
    bool reported = false;
    for (uint32_t gprs = plan->address_gprs; gprs; gprs &= gprs - 1) {
        unsigned gpr = __builtin_ctz(gprs);
        uint64_t used = arch_address_bits(&plan->addresses[0], gpr) | arch_address_bits(&plan->addresses[1], gpr);
        if (!(shadow->cells[gpr] & used))
            continue;
        if (!reported)
            report_value(thread, sizeof(uint64_t), shadow->origins[gpr]);
        reported = true;
        gpr_set(thread, gpr, shadow->cells[gpr] & ~used, shadow->origins[gpr]);
    }
}

// Optimised code reads whole aligned words and vectors that its data only partly fills, since they cannot fault.
static bool is_partial_load(uint64_t address, unsigned size, uint8_t flags)
{
    if (size < SMALLEST_PARTIAL_LOAD || (size & (size - 1)) || address % size || (flags & SHADOW_PENDING) ||
        process.options.forbids_partial_loads)
        return false;
    for (unsigned i = 0; i < size; i++)
        if (shadow_find(address + i, 1, SHADOW_NO_READ))
            return true;
    return false;
}

// The mark alone proves nothing: the red zone, and padding in newer frames, keep theirs.
static bool is_in_dead_frame(const struct thread *thread, uint64_t address, uint8_t flags)
{
    return flags & SHADOW_RELEASED && thread_is_below_stack_pointer(thread, address);
}

static uint8_t load_words(uint64_t address, unsigned size, uint64_t *undefined)
{
    for (unsigned done = 0; done < size; done += 8) {
        if (!load_word(address + done, size - done, &undefined[done / 8])) {
            undefined[words_in(size) - 1] = 0;
            return shadow_load(address, size, (uint8_t *)undefined);
        }
    }
    return 0;
}

static inline bool load(struct thread *thread, uint64_t address, unsigned size, uint64_t *undefined, origin_id *origins,
                        bool may_overrun)
{
    unsigned words = words_in(size);
    uint8_t flags = load_words(address, size, undefined);
    if (UNLIKELY(flags) && (is_in_dead_frame(thread, address, flags) ||
                            (flags & SHADOW_NO_READ && !is_partial_load(address, size, flags) &&
                             !(may_overrun && shadow_find(address, 1, SHADOW_NO_READ))))) {
        report_access(thread, address, size, false);
        memset(undefined, 0, words * sizeof *undefined);
        memset(origins, 0, words * sizeof *origins);
        return false;
    }
    if (UNLIKELY(definedness_tracks_origins))
        for (uint64_t i = 0; i < words; i++)
            origins[i] = undefined[i] ? shadow_origin(address + 8 * i + __builtin_ctzll(undefined[i]) / 8) : 0;
    return true;
}

bool checked_load(struct thread *thread, uint64_t address, unsigned size, uint64_t *undefined, origin_id *origins)
{
    return load(thread, address, size, undefined, origins, false);
}

bool overrunning_load(struct thread *thread, uint64_t address, unsigned size, uint64_t *undefined, origin_id *origins)
{
    return load(thread, address, size, undefined, origins, true);
}

void checked_store(struct thread *thread, uint64_t address, unsigned size, const uint64_t *undefined,
                   const origin_id *origins, bool reports)
{
    uint8_t flags = 0;
    for (unsigned done = 0; done < size; done += 8) {
        uint64_t word = undefined[done / 8] & ones((size - done) * 8);
        origin_id origin = UNLIKELY(definedness_tracks_origins) && word ? origins[done / 8] : 0;
        if (!store_word(address + done, size - done, word)) {
            flags |= shadow_store(address + done, min_u64(size - done, 8), (const uint8_t *)&word, origin);
        } else if (UNLIKELY(definedness_tracks_origins) && word) {
            unsigned first = __builtin_ctzll(word) / 8;
            shadow_set_origin(address + done + first, 8 - __builtin_clzll(word) / 8 - first, origin);
        }
    }
    if (UNLIKELY(flags) && reports && (flags & SHADOW_NO_WRITE || is_in_dead_frame(thread, address, flags)))
        report_access(thread, address, size, true);
}

void checked_define(struct thread *thread, const struct step_plan *plan, uint64_t address, uint64_t size)
{
    if (size <= 8 && !definedness_tracks_origins && store_word(address, size, 0))
        return;
    bool is_out_of_bounds =
        thread_is_below_stack_pointer(thread, address) && address + ARCH_RED_ZONE < thread_stack_pointer(thread);
    uint8_t forbidding = SHADOW_NO_WRITE | (is_out_of_bounds ? SHADOW_RELEASED : 0);
    if (plan_checks(plan) && UNLIKELY(shadow_find(address, size, forbidding) < size))
        report_access(thread, address, size, true);
    shadow_define(address, size);
}

struct guest_copy {
    void *to;
    const void *from;
    unsigned size;
};

static void copy_from_guest(void *context)
{
    const struct guest_copy *copy = context;
    memcpy(copy->to, copy->from, copy->size);
}

bool guest_values(struct thread *thread, void *to, uint64_t address, unsigned size)
{
    struct guest_copy copy = {to, (const void *)address, size};
    if (guest_try(thread, copy_from_guest, &copy))
        return true;
    memset(to, 0, size);
    return false;
}
