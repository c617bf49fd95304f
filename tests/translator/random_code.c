// Generates seeded random amd64 code, runs it, and prints a digest of the registers, the memory and every fault.
// The digest must be the same natively and under every tool.
//
// usage: random_code SEED ROUNDS
#include <Zydis/Zydis.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <valgrind/memcheck.h>

#include "tests/unit/random.h"

enum { PAGE = 4096, CODE_SIZE = 4 * PAGE, DATA_SIZE = 4 * PAGE, STACK_SIZE = 16 * PAGE, PIECES = 120 };
enum { RAX, RCX, RDX, RSP = 4, REGISTERS = 16, COMPARED_FLAGS = 0xcd5 };

// Fixed places, so that addresses in the results agree. Translated code reaches the first relative to itself.
static const uintptr_t places[] = {0x78000000, 0x2000000000};

struct machine {
    uint64_t gpr[REGISTERS], flags;
    _Alignas(64) uint8_t vectors[2688];
};

static struct machine machine;
static uint64_t seed, digest, host_stack;
static uint8_t *code, *at, *data, *entry;
static uint8_t lengths[CODE_SIZE];
static ZydisDecoder decoder;

// Loads `machine`, calls `entry`, and stores `machine`.
void run_machine(void);
__asm__(".text\n.type run_machine, @function\nrun_machine:\n"
        ".irp r,rbx,rbp,r12,r13,r14,r15\n push %\\r\n .endr\n"
        "mov %rsp, host_stack(%rip)\n"
        "mov $0xe6, %eax; xor %edx, %edx; xrstor64 machine+192(%rip)\n"
        "pushq machine+128(%rip); popfq\n"
        ".set slot, 0\n.irp r,rax,rcx,rdx,rbx,rsp,rbp,rsi,rdi,r8,r9,r10,r11,r12,r13,r14,r15\n"
        "mov machine+slot(%rip), %\\r\n.set slot, slot+8\n.endr\n"
        "call *entry(%rip)\n"
        ".set slot, 0\n.irp r,rax,rcx,rdx,rbx,rsp,rbp,rsi,rdi,r8,r9,r10,r11,r12,r13,r14,r15\n"
        "mov %\\r, machine+slot(%rip)\n.set slot, slot+8\n.endr\n"
        "mov host_stack(%rip), %rsp; pushfq; popq machine+128(%rip); cld\n"
        "mov $0xe6, %eax; xor %edx, %edx; xsave64 machine+192(%rip); vzeroall\n"
        ".irp r,r15,r14,r13,r12,rbp,rbx\n pop %\\r\n .endr\n"
        "ret\n.size run_machine, .-run_machine\n");
__attribute__((used)) static const void *const used_by_assembly[] = {&machine, &host_stack, &entry};

static unsigned below(unsigned limit)
{
    return test_random(&seed) % limit;
}

static void mix(const void *bytes, size_t size)
{
    VALGRIND_MAKE_MEM_DEFINED(bytes, size);
    for (size_t i = 0; i < size; i++)
        digest = (digest ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
}

static void put(const void *bytes, size_t size)
{
    lengths[at - code] = size;
    memcpy(at, bytes, size);
    at += size;
}

#define PUT(...) put((const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static void put_constant(unsigned reg, uint64_t value)
{
    uint8_t bytes[10] = {0x48 | reg >> 3, 0xb8 | (reg & 7)};
    memcpy(bytes + 2, &value, sizeof value);
    put(bytes, sizeof bytes);
}

static void patch_32(uint8_t *end, const uint8_t *target)
{
    int32_t distance = (int32_t)(target - end);
    memcpy(end - 4, &distance, sizeof distance);
}

static int gpr_of(ZydisRegister reg)
{
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
    return ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64 ? ZydisRegisterGetId(whole) : -1;
}

// Instructions whose results depend only on the registers and memory that are compared.
static bool is_repeatable(const ZydisDecodedInstruction *decoded)
{
    // VEX is AVX-VNNI. What the processor lacks must raise the same SIGILL.
    static const char categories[] =
        " BINARY BITBYTE LOGICAL SHIFT ROTATE DATAXFER CMOV SETCC CONVERT SEMAPHORE BMI1 BMI2 ADOX_ADCX LZCNT STRINGOP"
        " WIDENOP SSE STTNI AVX AVX2 AVX512 VFMA BROADCAST BLEND KMASK LOGICAL_FP COMPRESS EXPAND AVX2GATHER GATHER"
        " SCATTER CONFLICT AES VAES PCLMULQDQ VPCLMULQDQ SHA GFNI IFMA AVX512_VBMI VBMI2 AVX512_BITALG VEX FP16"
        " AVX512_VP2INTERSECT ";
    if (decoded->mnemonic == ZYDIS_MNEMONIC_LEA)
        return true;
    if (decoded->attributes &
            (ZYDIS_ATTRIB_HAS_SEGMENT_FS | ZYDIS_ATTRIB_HAS_SEGMENT_GS | ZYDIS_ATTRIB_IS_PRIVILEGED) ||
        decoded->address_width != 64 || decoded->mnemonic == ZYDIS_MNEMONIC_LDMXCSR ||
        decoded->mnemonic == ZYDIS_MNEMONIC_VLDMXCSR)
        return false;
    char word[32];
    snprintf(word, sizeof word, " %s ", ZydisCategoryGetString(decoded->meta.category));
    return strstr(categories, word) != NULL;
}

static bool is_safe(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operand)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        ZydisRegisterClass class = ZydisRegisterGetClass(operand->reg.value);
        return gpr_of(operand->reg.value) != RSP && class != ZYDIS_REGCLASS_SEGMENT && class != ZYDIS_REGCLASS_MMX &&
               class != ZYDIS_REGCLASS_X87;
    }
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
        return true;
    // A bit offset can reach anywhere, and so can an address with no base to steer it by.
    bool has_bit_offset = decoded->meta.category == ZYDIS_CATEGORY_BITBYTE && !decoded->raw.imm[0].size;
    return operand->mem.base != ZYDIS_REGISTER_NONE && gpr_of(operand->mem.base) != RSP && !has_bit_offset &&
           operand->mem.base != operand->mem.index;
}

// Now and then it points into the unmapped page after the data, so that the instruction faults.
static uint8_t *random_address(void)
{
    if (!below(25))
        return data + DATA_SIZE + PAGE / 2;
    return data + PAGE + (below(2 * PAGE) & (below(4) ? -64 : -1));
}

static void steer(const ZydisDecodedOperand *operand)
{
    int64_t offset = operand->mem.disp.value;
    if (operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB) {
        // vmovups of small indexes, which lie before the data, in the form that reaches that register.
        unsigned index = (uint8_t)ZydisRegisterGetId(operand->mem.index);
        if (index >= 16 || ZydisRegisterGetClass(operand->mem.index) == ZYDIS_REGCLASS_ZMM)
            PUT(0x62, (index & 8 ? 0 : 0x80) | (index & 16 ? 0 : 0x10) | 0x61, 0x7c, 0x48, 0x10, index % 8 << 3 | 5, 0,
                0, 0, 0);
        else
            PUT(0xc5, (index & 8 ? 0 : 0x80) | 0x7c, 0x10, index % 8 << 3 | 5, 0, 0, 0, 0);
        patch_32(at, data - 64);
    } else if (operand->mem.index != ZYDIS_REGISTER_NONE) {
        unsigned index = below(8);
        put_constant(gpr_of(operand->mem.index), index);
        offset += (int64_t)index * operand->mem.scale;
    }
    if (operand->mem.base != ZYDIS_REGISTER_RIP)
        put_constant(gpr_of(operand->mem.base), (uint64_t)random_address() - offset);
}

static void random_bytes(uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH])
{
    static const char *const openings[] = {
        "",         "",         "",         "\x48",     "\x4c",     "\x41",         "\x66",         "\x0f",
        "\x48\x0f", "\x66\x0f", "\xf3",     "\xf3\x0f", "\xf2\x0f", "\x66\x0f\x38", "\x66\x0f\x3a", "\xc5",
        "\xc4\xe2", "\xc4\x63", "\x62\xf1", "\x62\x72", "\x62\xe3"};
    const char *opening = openings[below(sizeof openings / sizeof *openings)];
    // Rare encodings get their share, because the opening stays until something decodes.
    ZydisDecodedInstruction decoded;
    do {
        for (size_t i = 0; i < ZYDIS_MAX_INSTRUCTION_LENGTH; i++)
            bytes[i] = i < strlen(opening) ? (uint8_t)opening[i] : below(256);
    } while (
        !ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, ZYDIS_MAX_INSTRUCTION_LENGTH, &decoded)));
}

static bool try_instruction(void)
{
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    random_bytes(bytes);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, sizeof bytes, &decoded, operands)) ||
        !is_repeatable(&decoded))
        return false;
    for (unsigned i = 0; i < decoded.operand_count; i++)
        if (!is_safe(&decoded, &operands[i]))
            return false;
    bool is_relative = false;
    for (unsigned i = 0; i < decoded.operand_count; i++) {
        if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY) {
            steer(&operands[i]);
            is_relative |= operands[i].mem.base == ZYDIS_REGISTER_RIP;
        }
    }
    if (decoded.meta.category == ZYDIS_CATEGORY_STRINGOP)
        put_constant(RCX, below(40));
    put(bytes, decoded.length);
    int32_t distance = (int32_t)(random_address() - at);
    if (is_relative)
        memcpy(at - decoded.length + decoded.raw.disp.offset, &distance, sizeof distance);
    return true;
}

static void put_instructions(unsigned count)
{
    while (count)
        count -= try_instruction();
}

// Calls or jumps to the code after a jump that skips it, with whatever flags there are.
static void put_detour(bool is_call)
{
    unsigned reg = below(4), kind = below(3);
    uint8_t *pointer = NULL;
    if (kind == 0) {
        PUT(is_call ? 0xe8 : 0xe9, 5, 0, 0, 0);
    } else {
        PUT(0x48, 0x8d, reg << 3 | 5, 0, 0, 0, 0); // lea
        pointer = at;
        if (kind == 1) {
            PUT(0xff, (is_call ? 0xd0 : 0xe0) | reg);
        } else {
            PUT(0x48, 0x89, reg << 3 | 4, 0x24); // to the spare word at the stack pointer
            PUT(0xff, is_call ? 0x14 : 0x24, 0x24);
        }
    }
    PUT(0xe9, 0, 0, 0, 0);
    uint8_t *skip = at;
    if (pointer)
        patch_32(pointer, at);
    put_instructions(below(3));
    if (is_call)
        PUT(0xc3);
    patch_32(skip, at);
}

static void put_piece(void)
{
    static const uint8_t pushable[] = {0, 1, 2, 3, 5, 6, 7};
    uint8_t *branch = NULL;
    switch (below(12)) {
    case 0:
        PUT(0x0f, 0x80 | below(16), 0, 0, 0, 0);
        branch = at;
        put_instructions(1 + below(3));
        patch_32(branch, at);
        break;
    case 1:
    case 2:
        put_detour(below(2));
        break;
    case 3:
        PUT(0x50 | pushable[below(sizeof pushable)]);
        put_instructions(below(3));
        PUT(0x58 | pushable[below(sizeof pushable)]);
        break;
    case 4: // a frame, by lea, which keeps the flags
        PUT(0x48, 0x8d, 0x64, 0x24, -48 & 0xff);
        put_instructions(below(3));
        PUT(0x48, 0x8d, 0x64, 0x24, 48);
        break;
    case 5: // adc rax, rcx in a loop
        put_constant(RCX, 1 + below(5));
        PUT(0x48, 0x11, 0xc8);
        PUT(0xe2, -5 & 0xff);
        break;
    case 6: // a counted loop over the data
        put_constant(RCX, 1 + below(40));
        put_constant(RDX, (uint64_t)random_address());
        branch = at;
        PUT(0x48, 0x03, 0x04, 0xca); // add rax, [rdx+rcx*8]
        PUT(0x48, 0x89, 0x42, 0x80); // mov [rdx-128], rax
        PUT(0x48, 0x83, 0xe9, 1);    // sub rcx, 1
        PUT(0x0f, 0x85, 0, 0, 0, 0);
        patch_32(at, branch);
        break;
    default:
        put_instructions(1);
    }
}

// The flags are left out: those that are dead at a fault need not be exact.
static void skip_fault(int number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    size_t offset = registers[REG_RIP] - (greg_t)code;
    if (offset >= CODE_SIZE || !lengths[offset])
        abort();
    mix(&number, sizeof number);
    mix(&info->si_addr, sizeof info->si_addr);
    mix(registers, (REG_RIP + 1) * sizeof *registers);
    registers[REG_RIP] += lengths[offset];
    registers[REG_EFL] &= ~COMPARED_FLAGS;
}

static void randomise(void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)bytes)[i] = below(256);
}

static void run_round(uintptr_t place, bool stays_writable, bool has_undefined_data)
{
    const int read_write = PROT_READ | PROT_WRITE;
    size_t size = STACK_SIZE + CODE_SIZE + PAGE + DATA_SIZE;
    uint8_t *stack = mmap((void *)place, size, read_write, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    if (stack == MAP_FAILED)
        abort();
    entry = at = code = stack + STACK_SIZE;
    data = code + CODE_SIZE + PAGE;
    for (unsigned lane = 0; lane < 8; lane++)
        ((uint64_t *)(data - 64))[lane] = below(100);
    memset(lengths, 0, sizeof lengths);
    PUT(0x50); // the spare word
    for (unsigned i = 0; i < PIECES; i++)
        put_piece();
    PUT(0x48, 0x8d, 0x64, 0x24, 8);
    PUT(0xc3);
    mprotect(code, CODE_SIZE, PROT_EXEC | (stays_writable ? read_write : PROT_READ));

    randomise(data, DATA_SIZE);
    // The second run goes through linked code, and through precise versions that exist already.
    for (unsigned run = 0; run < 2; run++) {
        randomise(machine.gpr, sizeof machine.gpr);
        randomise(machine.vectors + 160, 256);
        machine.vectors[512] |= 2;
        machine.gpr[RSP] = (uint64_t)code - PAGE;
        machine.flags = below(4096) & 0x8d5;
        for (unsigned i = 0; has_undefined_data && i < 300; i++)
            VALGRIND_MAKE_MEM_UNDEFINED(data + below(DATA_SIZE - 16), 1 + below(16));
        run_machine();
        machine.flags &= COMPARED_FLAGS;
        mix(&machine, sizeof machine.gpr + sizeof machine.flags);
        mix(machine.vectors + 160, 256);
        mix(data, DATA_SIZE);
        VALGRIND_MAKE_MEM_DEFINED(&machine, sizeof machine);
        memset(machine.vectors + 512, 0, 64);
    }
    munmap(stack, size);
}

int main(int count, char **words)
{
    static uint8_t handler_stack[STACK_SIZE];
    const uint32_t default_control = 0x1f80;
    if (count != 3 || !__builtin_cpu_supports("avx2"))
        return 77;
    seed = strtoull(words[1], NULL, 0);
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    memcpy(machine.vectors + 24, &default_control, sizeof default_control);
    sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, NULL);
    struct sigaction action = {.sa_sigaction = skip_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigaction(faults[i], &action, NULL);
    for (unsigned round = 0; round < strtoul(words[2], NULL, 0); round++) {
        digest = 0;
        run_round(places[round % 2], round % 7 == 6, round % 3 == 2);
        printf("%u %016lx\n", round, digest);
    }
    return 0;
}
