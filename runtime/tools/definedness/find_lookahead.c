// Decodes the code after one side of a conditional jump into a look-ahead. See branch.h.
#include "runtime/core/port.h"
#include "runtime/core/space.h"
#include "runtime/tools/definedness/branch.h"

// The instruction may be the last of its mapping.
bool decode_guest_code(uint64_t address, struct instruction *instruction)
{
    uint8_t bytes[ARCH_MAX_INSTRUCTION_LENGTH];
    size_t available = sizeof bytes;
    while (available && !guest_read(bytes, address, available))
        available--;
    return decode_instruction(address, bytes, available, instruction) == DECODE_OK;
}

void find_lookahead(const struct branch *branch, unsigned side, struct lookahead *lookahead)
{
    uint64_t other_side = arch_final_destination(branch->sides[!side]);
    uint64_t address = branch->sides[side];
    struct instruction instruction;
    struct conditional_jump jump;
    for (unsigned count = 0; other_side && count < MAX_LOOKAHEAD_LENGTH; count++) {
        address = arch_final_destination(address);
        if (address == other_side || !decode_guest_code(address, &instruction))
            return;
        address += instruction.length;
        if (arch_read_conditional_jump(&instruction, &jump)) {
            bool rejoins_if_taken = arch_final_destination(jump.target) == other_side;
            if (!rejoins_if_taken && arch_final_destination(address) != other_side)
                return;
            address = rejoins_if_taken ? address : jump.target;
            lookahead->steps[count].rejoins_if = jump.conditions[rejoins_if_taken];
            lookahead->length = count + 1;
        } else {
            lookahead->steps[count].plan = definedness_plan(branch->arena, &instruction, CHECK_ALL);
            if (instruction.flow != FLOW_NEXT || !plan_can_be_simulated(lookahead->steps[count].plan))
                return;
        }
    }
}
