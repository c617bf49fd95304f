// Generates seeded random ppc64le code from the decoder's table, with partly undefined data for it. Or runs those, and
// prints a digest of the registers and memory that each round leaves, and one of their definedness.
//
// usage: random_code SEED ROUNDS >FILE, then random_code <FILE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <valgrind/memcheck.h>

#include "runtime/arch/ppc64le/decode.h"
#include "tests/ppc64le/machine.h"
#include "tests/unit/random.h"

enum { PIECES = 100, DATA_SIZE = 1024, MAPPING_SIZE = 65536, LINE_WORDS = 16, NOP = 0x60000000 };
// Within reach of the code's PC-relative operands.
#define DATA_ADDRESS 0x31000000ULL

struct contents {
    struct machine machine;
    uint64_t data[DATA_SIZE / 8];
};
enum { CONTENT_WORDS = sizeof(struct contents) / 8 };

static struct {
    uint32_t code[MOST_WORDS];
    unsigned length;
    struct contents values, undefined;
} this_round;

static uint64_t seed, code_address;
static uint32_t *const code = this_round.code;
static unsigned length;
static VECTOR(const struct opcode *) rows[OPCODE_TABLE_COUNT];

static uint64_t below(uint64_t limit)
{
    return test_random(&seed) % limit;
}

static void load_constant(unsigned gpr, int32_t value)
{
    code[length++] = 15U << 26 | gpr << 21 | (uint32_t)value >> 16;        // lis
    code[length++] = 24U << 26 | gpr << 21 | gpr << 16 | (value & 0xffff); // ori
}

// Makes its address one in the data, by its own displacement or by loading its registers. False if it cannot be.
static bool aim_at_data(const struct instruction *instruction, uint32_t words[2])
{
    const struct effective_address *address = &instruction->arch.address;
    int64_t target = DATA_ADDRESS + DATA_SIZE / 4 + below(DATA_SIZE / 2);
    if (instruction->accesses[0].size == 16 || instruction->accesses[0].kind == ACCESS_MODIFY ||
        instruction->arch.traits)
        target &= -16;
    if (instruction->arch.prefix) {
        int64_t displacement = has_trait(instruction, IS_PC_RELATIVE) ? target - (int64_t)(code_address + 4UL * length)
                               : address->base == NO_GPR              ? target
                                                                      : (int64_t)below(1 << 20) - (1 << 19);
        words[0] = (words[0] & ~0x3ffffU) | (displacement >> 16 & 0x3ffff);
        words[1] = (words[1] & ~0xffffU) | (displacement & 0xffff);
        if (address->base != NO_GPR)
            load_constant(address->base, (int32_t)(target - displacement));
        return true;
    }
    if (address->base == address->index)
        return false;
    int64_t index = address->index == NO_GPR ? 0 : address->base == NO_GPR ? target : (int64_t)below(512) - 256;
    if (address->index != NO_GPR)
        load_constant(address->index, (int32_t)index);
    if (address->base != NO_GPR)
        load_constant(address->base, (int32_t)(target - index - address->displacement));
    return true;
}

static bool is_invalid_load(const struct instruction *instruction)
{
    const struct effective_address *address = &instruction->arch.address;
    struct decoded_operand target = operand_of(instruction, 0);
    if (instruction->arch.opcode->operation == OP_SPLIT)
        return instruction->gprs_written & instruction->arch.gprs_read ||
               (address->base == NO_GPR && instruction->gprs_written & 1);
    return address->updates && target.location == IN_GPR && target.number == address->base;
}

static bool overlaps_accumulator(const struct instruction *instruction)
{
    for (unsigned i = 0; i < MOST_OPERANDS; i++) {
        struct decoded_operand operand = operand_of(instruction, i);
        if (operand.location == IN_VSR && !operand.is_written && instruction->arch.vsrs_written >> operand.number & 1)
            return true;
    }
    return false;
}

// Appends an instruction, with whatever it needs before it.
static void append_instruction(void)
{
    struct instruction instruction;
    uint32_t words[2];
    unsigned table = below(2) ? below(OPCODE_TABLE_COUNT) : OPCODE_TABLE_COUNT - 1 - below(2);
    const struct opcode *opcode = rows[table].items[below(rows[table].count)];
    // A prefixed instruction must not cross a line, wherever it ends up.
    while (opcode->prefix && length % LINE_WORDS >= LINE_WORDS - 3)
        code[length++] = NOP;
    unsigned count = random_instruction(opcode, &seed, 0, words, &instruction);
    if (opcode->operation == OP_OUTER_PRODUCT && overlaps_accumulator(&instruction))
        return;
    if (instruction.access_count && (is_invalid_load(&instruction) || !aim_at_data(&instruction, words)))
        return;
    memcpy(&code[length], words, count * sizeof *words);
    length += count;
}

// Jumps over a few instructions, perhaps. Its condition is defined, or the paths would make no difference to memcheck.
static void append_branch(void)
{
    static const uint8_t options[] = {4, 12, 16, 18, 0, 10, 20};
    unsigned field = below(8);
    load_constant(R12, (int32_t)below(3));
    code[length++] = 11U << 26 | field << 23 | R12 << 16 | 1; // cmpwi
    code[length++] = 0x7d8903a6;                              // mtctr r12
    unsigned place = length++;
    for (unsigned count = below(4); count; count--)
        append_instruction();
    code[place] =
        16U << 26 | options[below(sizeof options)] << 21 | (field * 4 + below(3)) << 16 | (length - place) * 4;
}

// Whether it runs with any operands, and its results are the same every time.
static bool is_usable(const struct opcode *opcode)
{
    struct instruction instruction;
    uint32_t words[2];
    random_instruction(opcode, &seed, 0, words, &instruction);
    return strcmp(opcode->name, "lxvkq") != 0 && !has_trait(&instruction, IS_TRAP | IS_STORE_CONDITIONAL | IS_ICBI) &&
           (opcode->operation != OP_NO_EFFECT || instruction.arch.vsrs_written || !instruction.gprs_used);
}

static void generate_round(unsigned number)
{
    length = 0;
    for (unsigned piece = 0; piece < PIECES && length < MOST_WORDS - 40; piece++)
        (below(12) ? append_instruction : append_branch)();
    this_round.length = length;
    for (size_t i = 0; i < CONTENT_WORDS; i++) {
        // Undefined bits start in the data, in the registers, in both or in neither.
        bool may_be_undefined = number >> (i * 8 < sizeof(struct machine)) & 1;
        ((uint64_t *)&this_round.values)[i] = random_value(&seed, 0x4008000040400000);
        ((uint64_t *)&this_round.undefined)[i] =
            below(16) == 0 && may_be_undefined ? (uint64_t)UINT32_MAX << below(33) : 0;
    }
    this_round.values.machine.xer = 0;
    fwrite(&this_round, sizeof this_round, 1, stdout);
}

static uint64_t digest_of(const struct contents *contents)
{
    uint64_t digest = 0;
    for (size_t i = 0; i < CONTENT_WORDS; i++) {
        digest ^= ((const uint64_t *)contents)[i];
        digest = test_random(&digest);
    }
    return digest;
}

static void run_round(void)
{
    struct contents *values = &this_round.values, *undefined = &this_round.undefined;
    machine_set_code(code, this_round.length);
    (void)VALGRIND_SET_VBITS(values, undefined, sizeof *values);
    memcpy((void *)DATA_ADDRESS, values->data, DATA_SIZE);
    int raised = machine_run(&values->machine);
    memcpy(values->data, (const void *)DATA_ADDRESS, DATA_SIZE);
    (void)VALGRIND_GET_VBITS(values, undefined, sizeof *values);
    VALGRIND_MAKE_MEM_DEFINED(values, sizeof *values);
    printf("%d %lx %lx\n", raised, digest_of(values), digest_of(undefined));
}

int main(int argc, char **argv)
{
    machine_start();
    code_address = machine_set_code(code, 0);
    if (argc < 3) {
        if (mmap((void *)DATA_ADDRESS, MAPPING_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
            (void *)DATA_ADDRESS)
            fatal("no room for the test's data");
        while (fread(&this_round, sizeof this_round, 1, stdin) == 1)
            run_round();
        return 0;
    }
    seed = strtoull(argv[1], NULL, 0);
    for (unsigned table = 0; table < OPCODE_TABLE_COUNT; table++)
        for (const struct opcode *opcode = opcode_tables[table]; opcode->name; opcode++)
            if (is_plain(opcode) && is_usable(opcode))
                *VECTOR_PUSH(&rows[table]) = opcode;
    for (unsigned number = 0; number < strtoul(argv[2], NULL, 0); number++)
        generate_round(number);
    return 0;
}
