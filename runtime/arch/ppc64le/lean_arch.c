// The parts of the architecture interface that run in lean context.
#include "runtime/arch/ppc64le/emit_block.h"

void extended_state_save(struct extended_state *state);
void extended_state_restore(const struct extended_state *state);

void arch_save_extended(struct thread *thread)
{
    extended_state_save(&thread->engine->arch.extended);
}

void arch_restore_extended(struct thread *thread)
{
    extended_state_restore(&thread->engine->arch.extended);
}

void arch_set_thread_pointer(uint64_t pointer)
{
    __asm__ volatile("mr 13,%0" : : "r"(pointer) : "memory");
}

uint64_t arch_thread_pointer(void)
{
    uint64_t pointer = 0;
    __asm__ volatile("mr %0,13" : "=r"(pointer));
    return pointer;
}

void arch_patch_jump(uint8_t *patch, const uint8_t *code)
{
    struct area jump = {.at = patch};
    emit_b(&jump, code);
    flush_code(patch, jump.at);
}

// Each key moves an address to another slot, so a prefix need not check the key.
unsigned arch_lookup_slot(unsigned key, uint64_t pc)
{
    return (pc + (uint64_t)key * LOOKUP_KEY_STRIDE) / INSTRUCTION_SIZE % LOOKUP_TABLE_SIZE;
}

struct destination arch_lookup_destination(const struct thread *thread)
{
    unsigned key = thread->engine->transfer.lookup_key;
    return (struct destination){thread->engine->arch.lookup_target, key >> 4, key & 0xf};
}

void arch_link_landing(uint8_t *landing, const uint8_t *code)
{
    arch_patch_jump(landing, code);
}

void arch_resume(struct thread *thread)
{
    __asm__ volatile("mr 13,%0; mtctr %1; bctr" : : "r"(thread), "r"(thread->engine->arch.resume) : "ctr", "memory");
    __builtin_unreachable();
}

void service_swap_scratch(struct thread *thread, const struct service *service)
{
    for (enum scratch which = 0; which < SCRATCH_COUNT; which++) {
        if (!(service->numbers[0] >> which & 1))
            continue;
        uint64_t *reg = &thread->registers.gpr[(service->numbers[1] >> REGISTER_NUMBER_BITS * which) % ARCH_GPR_COUNT];
        uint64_t *slot = &thread->engine->arch.scratch[which], other = *reg;
        *reg = *slot;
        *slot = other;
    }
}

void service_witness_load(struct thread *thread, const struct service *service)
{
    struct reservation *reservation = &thread->engine->arch.reservation;
    uint64_t address = thread->engine->arch.previous;
    unsigned shift = address % 8 * 8;
    uint64_t mask = UINT64_MAX >> (64 - 8 * service->numbers[0]) << shift;
    if (reservation->witness_count < MOST_WITNESSES)
        reservation->witnesses[reservation->witness_count++] =
            (struct witness){align_down(address, 8), mask, thread->registers.gpr[service->numbers[1]] << shift & mask};
}

// What the sequence has overwritten itself cannot be loaded again.
void service_witness_store(struct thread *thread, const struct service *service)
{
    struct reservation *reservation = &thread->engine->arch.reservation;
    uint64_t address = thread->engine->arch.previous;
    for (size_t i = reservation->witness_count; i-- > 0;) {
        uint64_t seen = reservation->witnesses[i].address;
        if (seen + 8 > address && seen < address + service->numbers[0])
            reservation->witnesses[i] = reservation->witnesses[--reservation->witness_count];
    }
}

void service_keep_toc(struct thread *thread, const struct service *service)
{
    _Static_assert(COUNT_OF(thread->engine->arch.callers) == MODE_STACK_DEPTH, "one for each entry");
    (void)service;
    thread->engine->arch.callers[thread->engine->modes.depth - 1] =
        (struct redirected_caller){thread_stack_pointer(thread), thread->registers.gpr[R2]};
}

void service_return_from_mode(struct thread *thread, const struct service *service)
{
    struct engine *engine = thread->engine;
    unsigned depth = engine->modes.depth;
    service_leave_mode(thread, service);
    while (depth-- > engine->modes.depth) {
        struct redirected_caller *caller = &engine->arch.callers[depth];
        if (caller->stack_pointer == thread_stack_pointer(thread))
            thread->registers.gpr[R2] = caller->toc;
        caller->stack_pointer = 0;
    }
}
