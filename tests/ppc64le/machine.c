// See machine.h.
#include "tests/ppc64le/machine.h"

#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime/arch/ppc64le/decode.h"
#include "runtime/core/port.h"
#include "tests/unit/random.h"

enum { PROLOGUE_WORDS = 6, LINE_WORDS = 16, CODE_SIZE = 65536 };
// A fixed place, so that PC-relative results agree between runs.
#define CODE_ADDRESS 0x30000000ULL

extern const uint32_t code_prologue[PROLOGUE_WORDS], code_epilogue[PROLOGUE_WORDS + 1];

static uint32_t *const code = (uint32_t *)CODE_ADDRESS + LINE_WORDS;
static sigjmp_buf on_fault;
static volatile bool is_running;
static uint64_t thread_pointer;

__attribute__((no_stack_protector)) static void leave_code(int number)
{
    __asm__ volatile("mr 13, %0" : : "r"(thread_pointer) : "memory");
    if (!is_running)
        fatal("signal %d in the test itself", number);
    siglongjmp(on_fault, number);
}

void machine_start(void)
{
    if (mmap((void *)CODE_ADDRESS, CODE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
        (void *)CODE_ADDRESS)
        fatal("no room for the test's code");
    __asm__("mr %0, 13" : "=r"(thread_pointer));
    static const int faults[] = {SIGILL, SIGFPE, SIGSEGV, SIGBUS, SIGTRAP};
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigaction(faults[i], &(struct sigaction){.sa_handler = leave_code, .sa_flags = SA_NODEFER}, NULL);
}

uint64_t machine_set_code(const uint32_t *words, size_t count)
{
    memcpy(code - PROLOGUE_WORDS, code_prologue, sizeof code_prologue);
    memcpy(code, words, count * sizeof *words);
    memcpy(code + count, code_epilogue, sizeof code_epilogue);
    for (const uint32_t *line = code - LINE_WORDS; line < code + count + LINE_WORDS; line += LINE_WORDS)
        __asm__ volatile("dcbst 0, %0; sync; icbi 0, %0; sync; isync" : : "r"(line) : "memory");
    return (uint64_t)code;
}

int machine_run(struct machine *machine)
{
    is_running = true;
    int raised = sigsetjmp(on_fault, 0);
    if (!raised)
        run_natively(machine, code - PROLOGUE_WORDS);
    is_running = false;
    return raised;
}

bool is_plain(const struct opcode *opcode)
{
    static const char *const stateful[] = {"mfspr", "mtspr",  "mftb",   "darn", "mffs", "mtfs",
                                           "mcrfs", "mfvscr", "mtvscr", "wait", "hash"};
    enum operation operation = opcode->operation;
    for (size_t i = 0; i < COUNT_OF(stateful); i++)
        if (strncmp(opcode->name, stateful[i], strlen(stateful[i])) == 0 && operation <= OP_INDEPENDENT)
            return false;
    return operation != OP_BRANCH && operation != OP_SYSTEM_CALL;
}

static bool decode_words(uint64_t bits, uint64_t address, uint32_t words[2], struct instruction *instruction)
{
    words[0] = bits >> 32 ? bits >> 32 : bits;
    words[1] = bits;
    return decode_instruction(address, (const uint8_t *)words, 2 * sizeof *words, instruction) == DECODE_OK;
}

static bool have_same_facts(const struct instruction *a, const struct instruction *b)
{
    for (unsigned i = 0; i < MOST_OPERANDS; i++) {
        struct decoded_operand left = operand_of(a, i), right = operand_of(b, i);
        if (left.location != right.location || left.number != right.number || left.value != right.value)
            return false;
    }
    return a->gprs_used == b->gprs_used && a->arch.address.displacement == b->arch.address.displacement;
}

// The bits of the prefix and the word that give operands. Processors may refuse a reserved bit.
static uint64_t operand_bits(const struct opcode *opcode, uint64_t fixed)
{
    static const struct opcode *known;
    static uint64_t found;
    if (opcode == known)
        return found;
    struct instruction plain, other;
    uint32_t words[2];
    uint64_t base = fixed | (0x40000 & ~(opcode->pattern >> 32)); // update forms need a base register
    decode_words(base, 0, words, &plain);
    found = opcode->operation == OP_TRAP ? 0x1fU << 21 : 0;
    if (opcode->prefix == PREFIX_MMIRR || opcode->operation == OP_EVALUATE || opcode->operation == OP_PERMUTE_EXTENDED)
        found = (opcode->operation == OP_PERMUTE_EXTENDED ? 0x7ULL : opcode->size == 8 ? 0xfcULL : 0xffULL) << 32;
    if (strcmp(opcode->name, "lxvkq") == 0)
        found = 0x1f << 11;
    if (opcode->prefix == PREFIX_MMIRR && !strstr(opcode->name, "f32") && opcode->size == 4)
        found |= 0xc000ULL << 32; // which products count
    for (unsigned bit = 0; bit < (opcode->prefix ? 53 : 32); bit++)
        if (!decode_words(base ^ 1ULL << bit, 0, words, &other) ||
            (other.arch.opcode == opcode && !have_same_facts(&plain, &other)))
            found |= 1ULL << bit;
    known = opcode;
    return found &= ~(opcode->pattern >> 32);
}

unsigned random_instruction(const struct opcode *opcode, uint64_t *seed, uint64_t address, uint32_t words[2],
                            struct instruction *instruction)
{
    static const uint32_t prefixes[] = {[PREFIX_8LS] = 0x04000000,
                                        [PREFIX_8RR] = 0x05000000,
                                        [PREFIX_MLS] = 0x06000000,
                                        [PREFIX_MRR] = 0x07000000,
                                        [PREFIX_MMIRR] = 0x07900000};
    uint64_t fixed = (uint64_t)prefixes[opcode->prefix] << 32 | (uint32_t)opcode->pattern;
    uint64_t allowed = operand_bits(opcode, fixed);
    for (;;) {
        uint64_t bits = test_random(seed);
        uint64_t choice = test_random(seed) % 16;
        if (choice < 2) // one register twice
            bits = (bits & ~0xf806ULL) | bits_of(bits, choice ? 16 : 21, 5) << 11 | (bits & 1) * 6;
        else if (choice == 2)
            bits &= ~0x1f0000ULL;
        else if (choice == 3) // a count of zero, and a mask of whole bytes
            bits = (bits & ~0xf8c2ULL) | 0x3e;
        if (decode_words(fixed | (bits & allowed), address, words, instruction) && instruction->arch.opcode == opcode &&
            !(instruction->gprs_used & 1U << R1))
            return instruction->length / sizeof *words;
    }
}

uint64_t random_value(uint64_t *seed, uint64_t common)
{
    uint64_t bits = test_random(seed);
    const uint64_t kinds[] = {-(bits & 1),
                              bits % 130,
                              bits & 0x0303030303030303,
                              bits & 0x7f7f7f7f7f7f7f7f,
                              (1ULL << bits % 64) - (bits >> 8 & 1),
                              (bits & 0x800fffff80ffffff) | 0x3ff000003f000000,
                              common,
                              common,
                              bits,
                              bits};
    return kinds[test_random(seed) % COUNT_OF(kinds)];
}
