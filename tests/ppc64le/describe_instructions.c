// Prints the decoder's facts for decoder.py. Its input is records of an address and 8 bytes of code. With an argument,
// it prints the names in the table instead.
#include <inttypes.h>
#include <stdio.h>

#include "runtime/arch/ppc64le/decode.h"
#include "runtime/arch/ppc64le/decoder/opcode.h"
#include "runtime/core/port.h"

static void print_names(void)
{
    for (size_t i = 0; i < OPCODE_TABLE_COUNT; i++)
        for (const struct opcode *opcode = opcode_tables[i]; opcode->name; opcode++)
            puts(opcode->name);
}

static void describe(const struct instruction *instruction)
{
    const struct arch_instruction *arch = &instruction->arch;
    const struct access *access = &instruction->accesses[0];
    printf("%s %u %u %" PRIu64 " %" PRIu32 " %" PRIu64 " %" PRIu32 " %u %u %" PRId64 " %u %u %u\n",
           mnemonic_of(instruction), instruction->length, instruction->flow, instruction->target,
           instruction->gprs_used, arch->vsrs_read | arch->vsrs_written,
           (instruction->flags_read | arch->flags_changed) & FLAGS_CR, access->kind, access->size,
           arch->address.displacement, arch->address.base, arch->address.index, arch->address.updates);
}

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1) {
        print_names();
        return 0;
    }
    struct {
        uint64_t address;
        uint8_t bytes[8];
    } record;
    struct instruction instruction;
    while (fread(&record, sizeof record, 1, stdin) == 1) {
        if (decode_instruction(record.address, record.bytes, sizeof record.bytes, &instruction) == DECODE_OK)
            describe(&instruction);
        else
            puts("invalid");
    }
    return 0;
}
