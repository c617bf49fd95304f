// Decodes the code after an instruction, to find what a load is for, and for the look-ahead at a conditional branch
// (see branch.h).
#include "runtime/arch/ppc64le/decode.h"
#include "runtime/core/port.h"
#include "runtime/tools/definedness/branch.h"
#include "runtime/tools/definedness/ppc64le/power_rules.h"

enum { THE_CALLER = 1 };

uint64_t taken_side_of(const struct instruction *branch)
{
    return branch->arch.branch.links ? 0 : branch->flow == FLOW_RETURN ? THE_CALLER : branch->target;
}

static bool compares_bytes(const struct opcode *opcode)
{
    return opcode->operation == OP_EQUAL_BYTES ||
           (opcode->operation >= OP_LANES_EQUAL && opcode->operation <= OP_LANES_UNEQUAL_OR_ZERO && opcode->size == 1);
}

bool arch_may_test_bytes(const struct instruction *instruction)
{
    return compares_bytes(instruction->arch.opcode) ||
           (instruction->flags_written & FLAGS_CR && !instruction->access_count);
}

bool arch_is_conditional(const struct instruction *instruction)
{
    return is_conditional(instruction);
}

bool loads_string(const struct instruction *load)
{
    enum { FARTHEST = 24 };
    if (load->accesses[0].kind != ACCESS_READ || load->accesses[0].size == 1 || load->arch.address.updates)
        return false;
    // The registers that hold its bytes.
    uint32_t gprs = load->gprs_written;
    uint64_t vsrs = load->arch.vsrs_written;
    struct instruction next = *load;
    for (unsigned count = 0; count < FARTHEST && (gprs | vsrs); count++) {
        if (!decode_guest_code(next.address + next.length, &next) || next.flow != FLOW_NEXT)
            break;
        bool takes_them = !next.access_count && (next.arch.gprs_read & gprs || next.arch.vsrs_read & vsrs);
        if (takes_them && compares_bytes(next.arch.opcode))
            return true;
        gprs = takes_them ? gprs | next.gprs_written : gprs & ~next.gprs_written;
        vsrs = takes_them ? vsrs | next.arch.vsrs_written : vsrs & ~next.arch.vsrs_written;
    }
    return false;
}

static bool is_padding(const struct instruction *instruction)
{
    enum { NOP = 0x60000000, GROUP_ENDING_NOP = 0x60420000 };
    return instruction->arch.word == NOP || instruction->arch.word == GROUP_ENDING_NOP;
}

// A plain return counts as a jump to THE_CALLER.
uint64_t arch_final_destination(uint64_t address)
{
    struct instruction instruction;
    for (unsigned jumps = 0; jumps < 2 && decode_guest_code(address, &instruction);) {
        bool is_plain_jump = instruction.arch.opcode->operation == OP_BRANCH && !is_conditional(&instruction) &&
                             taken_side_of(&instruction);
        if (!is_plain_jump && !is_padding(&instruction))
            break;
        address = is_plain_jump ? taken_side_of(&instruction) : address + instruction.length;
        jumps += is_plain_jump;
    }
    return address;
}

bool arch_read_conditional_jump(const struct instruction *instruction, struct conditional_jump *jump)
{
    const struct branch_fields *fields = &instruction->arch.branch;
    *jump = (struct conditional_jump){
        taken_side_of(instruction),
        {condition_of(fields->bi, !fields->wants_set), condition_of(fields->bi, fields->wants_set)}};
    return fields->tests_bit && !fields->counts_down;
}
