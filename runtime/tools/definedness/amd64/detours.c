// Finds the detours of a conditional jump by decoding the code after it. See branch.h.
#include "runtime/arch/amd64/decode.h"
#include "runtime/core/space.h"
#include "runtime/tools/definedness/amd64/lower.h"
#include "runtime/tools/definedness/branch.h"

static bool decode_at(uint64_t address, struct instruction *instruction)
{
    uint8_t bytes[ARCH_MAX_INSTRUCTION_LENGTH];
    size_t available = sizeof bytes;
    while (available && !guest_read(bytes, address, available))
        available--;
    return decode_instruction(address, bytes, available, instruction) == DECODE_OK;
}

// Past padding and one plain jump, so that two ways to the same code compare equal.
static uint64_t destination_of(uint64_t address)
{
    struct instruction instruction;
    while (decode_at(address, &instruction) && instruction.flow == FLOW_NEXT &&
           instruction.arch.decoded.mnemonic == ZYDIS_MNEMONIC_NOP)
        address += instruction.length;
    return decode_at(address, &instruction) && instruction.flow == FLOW_JUMP ? instruction.target : address;
}

void arch_find_detour(const struct branch *branch, unsigned side, struct detour *detour)
{
    uint64_t other_side = destination_of(branch->sides[!side]);
    uint64_t address = branch->sides[side];
    struct instruction instruction;
    for (unsigned count = 0; count < MAX_DETOUR_LENGTH; count++) {
        address = destination_of(address);
        if (address == other_side || !decode_at(address, &instruction))
            return;
        const struct row *row = row_of(&instruction.arch.decoded);
        address += instruction.length;
        if (row->form == FORM_BRANCH) {
            bool rejoins_if_taken = destination_of(instruction.target) == other_side;
            if (!rejoins_if_taken && destination_of(address) != other_side)
                return;
            address = rejoins_if_taken ? address : instruction.target;
            detour->steps[count].rejoins_if = row->variant ^ !rejoins_if_taken;
            detour->length = count + 1;
        } else {
            detour->steps[count].plan = definedness_plan(branch->arena, &instruction, CHECK_ALL);
            if (instruction.flow != FLOW_NEXT || !plan_can_be_foreseen(detour->steps[count].plan))
                return;
        }
    }
}
