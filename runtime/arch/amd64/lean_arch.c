// The parts of the architecture interface that run in lean context.
#include <asm/prctl.h>
#include <sys/syscall.h>

#include "runtime/arch/amd64/emit_block.h"
#include "runtime/arch/amd64/processor.h"
#include "runtime/arch/amd64/quick_call.h"
#include "runtime/core/services.h"
#include "runtime/core/space.h"

// One access a cache line.
enum { REPETITION_PIECE = 64 };

void arch_save_extended(struct thread *thread)
{
    static const uint32_t default_control = DEFAULT_MXCSR;
    __asm__ volatile("xsave64 %0" : "+m"(thread->engine->arch.extended) : "a"(processor.components), "d"(0));
    __asm__ volatile("ldmxcsr %0" : : "m"(default_control));
    // libc takes its rounding mode from the x87 control word.
    uint16_t x87_control = 0;
    __builtin_memcpy(&x87_control, thread->engine->arch.extended, sizeof x87_control);
    if (UNLIKELY(x87_control != DEFAULT_X87_CONTROL))
        __asm__ volatile("fninit");
    // SSE instructions are slow while the upper parts of the registers are in use.
    if (processor.components & 1U << AVX)
        __asm__ volatile("vzeroupper");
}

void arch_restore_extended(struct thread *thread)
{
    __asm__ volatile("xrstor64 %0" : : "m"(thread->engine->arch.extended), "a"(processor.components), "d"(0));
}

void arch_set_thread_pointer(uint64_t pointer)
{
    if (LIKELY(processor.has_base_instructions))
        __asm__ volatile("wrfsbase %0" : : "r"(pointer) : "memory");
    else
        raw_syscall(SYS_arch_prctl, ARCH_SET_FS, (long)pointer, 0, 0, 0, 0);
}

uint64_t arch_thread_pointer(void)
{
    uint64_t pointer = 0;
    if (LIKELY(processor.has_base_instructions))
        __asm__ volatile("rdfsbase %0" : "=r"(pointer));
    else
        raw_syscall(SYS_arch_prctl, ARCH_GET_FS, (long)&pointer, 0, 0, 0, 0);
    return pointer;
}

static void write_gs_base(uint64_t base)
{
    if (LIKELY(processor.has_base_instructions))
        __asm__ volatile("wrgsbase %0" : : "r"(base) : "memory");
    else
        raw_syscall(SYS_arch_prctl, ARCH_SET_GS, (long)base, 0, 0, 0, 0);
}

void service_lend_gs(struct thread *thread, const struct service *service)
{
    (void)service;
    thread->engine->arch.has_lent_gs = true;
    write_gs_base(thread->registers.gs_base);
}

// The instruction may have loaded a selector, and a base with it.
void service_reclaim_gs(struct thread *thread, const struct service *service)
{
    (void)service;
    struct arch_engine *arch = &thread->engine->arch;
    if (LIKELY(processor.has_base_instructions))
        __asm__ volatile("rdgsbase %0" : "=r"(thread->registers.gs_base));
    else
        raw_syscall(SYS_arch_prctl, ARCH_GET_GS, (long)&thread->registers.gs_base, 0, 0, 0, 0);
    if (shadow_plane.is_used)
        write_gs_base(SHADOW_OFFSET);
    arch->has_lent_gs = false;
}

void arch_patch_jump(uint8_t *patch, const uint8_t *code)
{
    int32_t distance = (int32_t)(code - (patch + sizeof distance));
    __builtin_memcpy(patch, &distance, sizeof distance);
}

// The CRC is linear, so one address has a different slot under each key, and a prefix need not check the key.
unsigned arch_lookup_slot(unsigned key, uint64_t pc)
{
    __asm__("crc32l %1, %0" : "+r"(key) : "r"((uint32_t)pc));
    return key % LOOKUP_TABLE_SIZE;
}

// Translated code does not store the key, since the slot tells it.
struct destination arch_lookup_destination(const struct thread *thread)
{
    uint64_t pc = thread->registers.gpr[RCX], slot = thread->registers.gpr[R11];
    if (slot >= LOOKUP_TABLE_SIZE)
        slot = (uint8_t **)slot - thread->engine->cache.lookup_table;
    struct destination destination = {pc, MODE_PROGRAM, ENTRY_INDIRECT_CALL};
    while (arch_lookup_slot(lookup_key(destination.mode, destination.entry), pc) != slot)
        if (!entry_is_indirect(++destination.entry))
            destination = (struct destination){pc, destination.mode + 1, ENTRY_INDIRECT_CALL};
    return destination;
}

void arch_link_landing(uint8_t *landing, const uint8_t *code)
{
    static const uint8_t nop[JUMP_SIZE] = {0x0f, 0x1f, 0x44}, jump[JUMP_SIZE] = {0xe9};
    int32_t distance = (int32_t)(code - (landing + JUMP_SIZE));
    uint8_t wanted[JUMP_SIZE];
    __builtin_memcpy(wanted, distance ? jump : nop, JUMP_SIZE);
    if (distance)
        __builtin_memcpy(wanted + 1, &distance, sizeof distance);
    // Two returns that share a slot come here by turns, and a store to code empties the processor's pipeline.
    if (memcmp(landing, wanted, JUMP_SIZE) != 0)
        __builtin_memcpy(landing, wanted, JUMP_SIZE);
}

void arch_resume(struct thread *thread)
{
    __asm__ volatile("jmp *%0" : : "r"(thread->engine->arch.resume) : "memory");
    __builtin_unreachable();
}

void service_swap_scratch(struct thread *thread, const struct service *service)
{
    for (unsigned which = TEMPORARY; which <= TRACE_POINTER; which++) {
        if (service->numbers[which] == NO_REGISTER)
            continue;
        uint64_t *reg = &thread->registers.gpr[service->numbers[which]], other = *reg;
        *reg = thread->engine->arch.scratch[which];
        thread->engine->arch.scratch[which] = other;
    }
}

static uint64_t base_of(const struct thread *thread, enum segment segment)
{
    if (segment == SEGMENT_NONE)
        return 0;
    return segment == SEGMENT_FS ? thread->registers.thread_pointer : thread->registers.gs_base;
}

struct repetition repetition_of(const struct thread *thread, const struct service *service)
{
    const struct block_profile *profile = service->data;
    const uint64_t *gpr = thread->registers.gpr;
    uint64_t size = (thread->engine->arch.previous - gpr[RCX]) * service->numbers[0];
    bool backward = thread->registers.flags & DIRECTION_FLAG;
    struct repetition repetition = {.piece_count = (size + REPETITION_PIECE - 1) / REPETITION_PIECE,
                                    .step = backward ? -REPETITION_PIECE : REPETITION_PIECE};
    for (unsigned i = 0; i < profile->access_count; i++) {
        uint64_t end =
            gpr[(uint8_t)(service->numbers[1] >> 8 * i)] + base_of(thread, (uint8_t)(service->numbers[2] >> 8 * i));
        repetition.starts[i] = backward ? end + size : end - size;
    }
    return repetition;
}

void service_repetition(struct thread *thread, const struct service *service)
{
    const struct block_profile *profile = service->data;
    struct repetition repetition = repetition_of(thread, service);
    for (uint64_t piece = 0; piece < repetition.piece_count; piece++) {
        if (thread->trace_next >= thread->trace_limit)
            service_drain(thread, service);
        *thread->trace_next++ = trace_block_head(profile);
        for (unsigned i = 0; i < profile->access_count; i++)
            *thread->trace_next++ = repetition.starts[i] + piece * repetition.step;
    }
}

uint64_t quick_call_enter_host(struct thread *thread)
{
    uint64_t flags = __builtin_ia32_readeflags_u64();
    if (flags & GUEST_ONLY_FLAGS)
        __builtin_ia32_writeeflags_u64(flags & ~GUEST_ONLY_FLAGS);
    host_enter(thread);
    return flags;
}

void quick_call_leave_host(struct thread *thread, uint64_t flags)
{
    host_leave(thread);
    if (flags & GUEST_ONLY_FLAGS)
        __builtin_ia32_writeeflags_u64(flags);
}
