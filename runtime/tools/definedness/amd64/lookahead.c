// What a look-ahead needs to know of jumps on amd64. See branch.h.
#include "runtime/arch/amd64/decode.h"
#include "runtime/tools/definedness/amd64/lower.h"
#include "runtime/tools/definedness/branch.h"

uint64_t arch_final_destination(uint64_t address)
{
    struct instruction instruction;
    while (decode_guest_code(address, &instruction) && instruction.flow == FLOW_NEXT &&
           instruction.arch.decoded.mnemonic == ZYDIS_MNEMONIC_NOP)
        address += instruction.length;
    return decode_guest_code(address, &instruction) && instruction.flow == FLOW_JUMP ? instruction.target : address;
}

bool arch_read_conditional_jump(const struct instruction *instruction, struct conditional_jump *jump)
{
    const struct row *row = row_of(&instruction->arch.decoded);
    *jump = (struct conditional_jump){instruction->target, {row->variant ^ 1, row->variant}};
    return row->form == FORM_BRANCH;
}
