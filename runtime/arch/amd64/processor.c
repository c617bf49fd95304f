// A guest thread's processor state, and the few instructions that the runtime carries out itself.
#include "runtime/arch/amd64/processor.h"

#include <asm/prctl.h>
#include <cpuid.h>
#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

#include "runtime/arch/amd64/decode.h"
#include "runtime/core/engine.h"
#include "runtime/core/port.h"
#include "runtime/core/space.h"
#include "runtime/core/tool.h"

struct processor processor;

// Features whose instructions the decoder does not know. Programs that ask choose other code.
static const struct hidden_features {
    uint32_t leaf, subleaf;
    enum gpr reg;
    uint32_t bits;
} hidden_features[] = {
    // SHA512, SM3, SM4, RAO-INT, CMPccXADD, AMX-FP16, AVX-IFMA, MOVRS
    {7, 1, RAX, 1U << 0 | 1U << 1 | 1U << 2 | 1U << 3 | 1U << 7 | 1U << 21 | 1U << 23 | 1U << 31},
    // AVX-VNNI-INT8, AVX-NE-CONVERT, AMX-COMPLEX, AVX-VNNI-INT16, USER_MSR, AVX10, APX
    {7, 1, RDX, 1U << 4 | 1U << 5 | 1U << 8 | 1U << 10 | 1U << 15 | 1U << 19 | 1U << 21},
};

// Skylake and its descendants up to Comet Lake.
static bool has_jump_erratum(unsigned signature)
{
    static const uint8_t models[] = {0x4e, 0x55, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6};
    unsigned family = signature >> 8 & 0xf, model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0);
    return family == 6 && memchr(models, (int)model, sizeof models);
}

uint64_t arch_swap_key_rights(uint64_t rights)
{
    uint32_t before = 0;
    if (processor.key_rights_offset) {
        __asm__ volatile("rdpkru" : "=a"(before) : "c"(0) : "rdx");
        __asm__ volatile("wrpkru" : : "a"((uint32_t)rights), "c"(0), "d"(0) : "memory");
    }
    return before;
}

// A new process and a signal handler start with the same rights.
static void find_protection_keys(void)
{
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    if (!__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) || !(ecx & bit_OSPKE))
        return;
    __cpuid_count(0xd, KEY_RIGHTS, eax, ebx, ecx, edx);
    processor.key_rights_offset = ebx <= EXTENDED_AREA_SIZE ? ebx : 0;
    processor.first_key_rights = arch_swap_key_rights(0);
    arch_swap_key_rights(processor.first_key_rights);
}

// These choices change only the speed. The debug build makes the other ones, so that the tests of one machine run the
// code that every machine gets.
static void choose_code_forms(unsigned signature)
{
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    __cpuid(0, eax, ebx, ecx, edx);
    const bool is_intel = ebx == signature_INTEL_ebx, is_contrary = MPIGRIND_CONTRARY_CODE_FORMS;
    const unsigned family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff), zen_3 = 0x19;
    const uint64_t has_fsgsbase = 2; // HWCAP2_FSGSBASE, which RHEL 8's headers cannot expand
    processor.avoids_relative = is_intel != is_contrary;
    processor.needs_aligned_jumps = has_jump_erratum(signature) != is_contrary;
    processor.has_quick_pext = __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && ebx & bit_BMI2 &&
                               (is_intel || family >= zen_3) != is_contrary;
    processor.has_base_instructions = getauxval(AT_HWCAP2) & has_fsgsbase && !is_contrary;
}

void arch_start(void)
{
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    __cpuid(1, eax, ebx, ecx, edx);
    if (!(ecx & bit_OSXSAVE) || !(ecx & bit_SSE4_2))
        fatal("this processor lacks XSAVE or SSE4.2, which the runtime needs");
    choose_code_forms(eax);
    __asm__("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
    processor.components = eax & EXTENDED_COMPONENTS;
    decode_limit_to(processor.components);
    processor.extended_size = EXTENDED_HEADER + 64;
    unsigned last_component = 31 - __builtin_clz(processor.components);
    if (last_component >= 2) {
        __cpuid_count(0xd, last_component, eax, ebx, ecx, edx);
        processor.extended_size = ebx + eax;
    }
    find_protection_keys();
    _Alignas(16) uint8_t legacy[EXTENDED_HEADER] = {0};
    __asm__("fxsave64 %0" : "+m"(legacy));
    memcpy(&processor.mxcsr_mask, legacy + EXTENDED_MXCSR_MASK, sizeof processor.mxcsr_mask);
}

// Features are hidden from cpuid instead.
uint64_t arch_auxiliary_value(uint64_t type, uint64_t value)
{
    (void)type;
    return value;
}

// With memory checking %gs reaches shadow memory, so the guest's base is only remembered.
static void set_gs_base(struct thread *thread, uint64_t base)
{
    thread->registers.gs_base = base;
    raw_syscall(SYS_arch_prctl, ARCH_SET_GS, (long)(shadow_plane.is_used ? SHADOW_OFFSET : base), 0, 0, 0, 0);
}

void arch_thread_start(struct thread *thread)
{
    thread->engine->arch.step = (struct single_step){0};
    set_gs_base(thread, thread->registers.gs_base);
}

void extended_state_reset(struct engine *engine)
{
    const uint32_t control = DEFAULT_MXCSR;
    memset(engine->arch.extended + EXTENDED_HEADER, 0, 64);
    memcpy(engine->arch.extended + EXTENDED_MXCSR, &control, sizeof control);
}

void arch_reset_registers(struct thread *thread, uint64_t pc, uint64_t stack_pointer)
{
    const uint64_t interrupts_enabled = 0x202;
    thread->registers = (struct registers){.gpr[RSP] = stack_pointer, .flags = interrupts_enabled, .pc = pc};
    extended_state_reset(thread->engine);
}

void arch_copy_registers(struct thread *to, const struct thread *from)
{
    to->registers = from->registers;
    memcpy(to->engine->arch.extended, from->engine->arch.extended, EXTENDED_AREA_SIZE);
}

static void emulate_cpuid(uint64_t *gpr)
{
    uint32_t leaf = gpr[RAX], subleaf = gpr[RCX];
    uint32_t eax = 0, ebx = 0, ecx = 0, edx = 0;
    __cpuid_count(leaf, subleaf, eax, ebx, ecx, edx);
    gpr[RAX] = eax;
    gpr[RBX] = ebx;
    gpr[RCX] = ecx;
    gpr[RDX] = edx;
    for (size_t i = 0; i < COUNT_OF(hidden_features); i++)
        if (hidden_features[i].leaf == leaf && hidden_features[i].subleaf == subleaf)
            gpr[hidden_features[i].reg] &= ~(uint64_t)hidden_features[i].bits;
}

void arch_emulate(struct thread *thread, unsigned length)
{
    struct registers *registers = &thread->registers;
    struct instruction instruction;
    if (decode_instruction(registers->pc, (const uint8_t *)registers->pc, length, &instruction) != DECODE_OK)
        return;
    registers->pc += length;
    const ZydisDecodedOperand *operand = &instruction.arch.operands[0];
    uint64_t width_mask = operand->size == 32 ? UINT32_MAX : UINT64_MAX;
    switch (instruction.arch.decoded.mnemonic) {
    case ZYDIS_MNEMONIC_CPUID:
        emulate_cpuid(registers->gpr);
        break;
    case ZYDIS_MNEMONIC_XBEGIN: // a transaction may always abort, and probes would make it
        registers->gpr[RAX] = 0;
        registers->pc = instruction.target;
        break;
    case ZYDIS_MNEMONIC_WRFSBASE:
        registers->thread_pointer = registers->gpr[gpr_of(operand->reg.value)] & width_mask;
        break;
    case ZYDIS_MNEMONIC_WRGSBASE:
        set_gs_base(thread, registers->gpr[gpr_of(operand->reg.value)] & width_mask);
        break;
    case ZYDIS_MNEMONIC_RDGSBASE:
        registers->gpr[gpr_of(operand->reg.value)] = thread->registers.gs_base & width_mask;
        break;
    default:
        break;
    }
    TOOLS_CALL(registers_written, thread, instruction.gprs_written);
}

static long set_base(struct thread *thread, uint64_t request, uint64_t base)
{
    if (base >> 47)
        return -EPERM;
    if (request == ARCH_SET_FS)
        thread->registers.thread_pointer = base;
    else
        set_gs_base(thread, base);
    return 0;
}

bool arch_own_syscall(struct thread *thread, const struct syscall *call, long *result)
{
    const uint64_t first_shadow_stack_request = 0x5001, last_shadow_stack_request = 0x5005;
    uint64_t request = call->arguments[0], argument = call->arguments[1];
    if (call->number != SYS_arch_prctl)
        return false;
    if (request == ARCH_SET_FS || request == ARCH_SET_GS) {
        *result = set_base(thread, request, argument);
    } else if (request == ARCH_GET_FS || request == ARCH_GET_GS) {
        uint64_t base = request == ARCH_GET_FS ? thread->registers.thread_pointer : thread->registers.gs_base;
        *result = guest_write(argument, &base, sizeof base) ? 0 : -EFAULT;
    } else if (request >= first_shadow_stack_request && request <= last_shadow_stack_request) {
        *result = -EINVAL; // the hardware's shadow stack would not match the rewritten calls
    } else {
        return false;
    }
    return true;
}
