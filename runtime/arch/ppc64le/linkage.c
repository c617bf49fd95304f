// The patterns behind linkage.h and arch_code.h. Libraries are often stripped, and stubs have no section of their own,
// so the instructions are what is recognised.
#include "runtime/arch/ppc64le/linkage.h"

#include "runtime/arch/ppc64le/emit.h"
#include "runtime/core/module_list.h"
#include "runtime/core/port.h"
#include "runtime/core/space.h"

enum {
    LOCAL_ENTRY_OFFSET = 2 * INSTRUCTION_SIZE,
    LONGEST_STUB = 20,
    LONGEST_CONTEXT_LOAD = 64,
    GET_PC = 0x429f0005, // bcl 20,31,.+4
    PLD = 57,
    LFD = 50,
    STFD = 54,
    LVX = 103,
    STVX = 231,
};

#define SAVE_LR D_FORM(OP_STD, R0, R1, 16)
#define SAVE_TOC D_FORM(OP_STD, R2, R1, 24)
#define LOAD_RESOLVER_ARGUMENT D_FORM(OP_LD, R11, R11, 8)

// The instruction `index` places from `address`, in the module's file or else in memory; 0 where there is none.
static uint32_t word_at(const struct module *module, uint64_t address, int index)
{
    uint32_t word = 0;
    address += (int64_t)index * INSTRUCTION_SIZE;
    if (!module)
        return guest_read(&word, address, sizeof word) ? word : 0;
    const uint32_t *in_file = module_bytes_at(module, address - module->bias, sizeof word);
    return in_file ? *in_file : 0;
}

// Whether it is that instruction, with any number.
static bool is_like(uint32_t word, unsigned opcode, int rt, int ra)
{
    return word >> 16 == D_FORM(opcode, rt, ra, 0) >> 16;
}

static bool is_plain_jump(uint32_t word)
{
    return opcode_field(word) == OP_B && word % 4 == 0;
}

static int64_t long_displacement(uint32_t prefix, uint32_t word)
{
    return (int64_t)((uint64_t)prefix << 46 | (uint64_t)(uint16_t)word << 30) >> 30;
}

// ---- Entry points

uint64_t arch_second_entry(const struct module *module, uint64_t start)
{
    uint32_t first = word_at(module, start, 0), second = word_at(module, start, 1);
    bool adds_offset =
        (is_like(first, OP_ADDIS, R2, R12) || is_like(first, OP_ADDIS, R2, 0)) && is_like(second, OP_ADDI, R2, R2);
    bool loads_offset = first == D_FORM(OP_LD, R2, R12, -8) && second == X_FORM(266, R2, R2, R12);
    return adds_offset || loads_offset ? start + LOCAL_ENTRY_OFFSET : start;
}

// They are the functions whose addresses it computes: from its own in r12, by way of the TOC, or relative to the PC.
void arch_visit_ifunc_choices(const struct module *module, const struct symbol *resolver,
                              void (*visit)(uint64_t routine, void *context), void *context)
{
    uint64_t bases[ARCH_GPR_COUNT] = {[R12] = resolver->address};
    for (uint64_t at = resolver->address; at < resolver->address + resolver->size; at += INSTRUCTION_SIZE) {
        uint32_t word = word_at(module, at, 0), prefix = word_at(module, at, -1);
        uint64_t base = ra_field(word) ? bases[ra_field(word)] : 0;
        if (opcode_field(word) == OP_ADDIS)
            bases[rt_field(word)] = base + (int32_t)(word << 16);
        if (opcode_field(word) != OP_ADDI)
            continue;
        uint64_t address = opcode_field(prefix) == OP_PREFIX ? at - INSTRUCTION_SIZE + long_displacement(prefix, word)
                                                             : base + (int16_t)word;
        struct function_extent function;
        if (rt_field(word) == R2)
            bases[R2] = address;
        else if (address >= module->start && address < module->end && module_function_at(module, address, &function) &&
                 function.start == address)
            visit(address, context);
    }
}

// That is strchr, which begins by fetching its string and spreading its character over a register.
uint64_t arch_lone_string_routine_at(const struct module *module, uint64_t pc)
{
    enum { DCBT_R3 = 0x7c001a2c, RLDIMI_R4_8_48 = 0x7884442c, LONGEST = 64 };
    for (int back = 0; back < LONGEST; back++, pc -= INSTRUCTION_SIZE)
        if (word_at(module, pc, 0) == DCBT_R3 && word_at(module, pc, 1) == RLDIMI_R4_8_48)
            return pc;
    return 0;
}

// ---- Register save and restore helpers

// Whether it moves a register to or from its own slot at the top of a save area.
static bool moves_saved_register(uint32_t word)
{
    unsigned opcode = opcode_field(word);
    bool is_move = opcode == OP_LD || opcode == OP_STD || opcode == LFD || opcode == STFD;
    return is_move && (ra_field(word) == R1 || ra_field(word) == R12) && rt_field(word) >= R14 &&
           (int16_t)word == -8 * (ARCH_GPR_COUNT - rt_field(word));
}

static bool moves_saved_vector(uint32_t word)
{
    return (is_x_form(word, LVX) || is_x_form(word, STVX)) && ra_field(word) == R12 && rb_field(word) == R0;
}

static bool helper_returns_at(const struct module *module, uint64_t pc)
{
    uint32_t last = word_at(module, pc, -1);
    if (last == SAVE_LR)
        return moves_saved_register(word_at(module, pc, -2));
    return rt_field(last) == R31 && (moves_saved_vector(last) || (moves_saved_register(last) && ra_field(last) == R12));
}

static bool starts_called_helper(const struct module *module, uint64_t pc)
{
    for (;; pc += INSTRUCTION_SIZE) {
        uint32_t word = word_at(module, pc, 0);
        if (!moves_saved_register(word) && !moves_saved_vector(word) && !is_like(word, OP_ADDI, R12, 0) &&
            word != SAVE_LR)
            return word == BLR && helper_returns_at(module, pc);
    }
}

// Those that an epilogue jumps to load from below the stack pointer, as no function begins by doing.
static bool starts_epilogue_helper(const struct module *module, uint64_t pc)
{
    uint32_t word = word_at(module, pc, 0);
    if (word == D_FORM(OP_LD, R0, R1, 16))
        word = word_at(module, pc, 1);
    return moves_saved_register(word) && (opcode_field(word) == OP_LD || opcode_field(word) == LFD);
}

bool is_register_helper(uint64_t pc)
{
    return starts_called_helper(NULL, pc);
}

bool ends_register_helper(uint64_t pc)
{
    return helper_returns_at(NULL, pc);
}

uint64_t arch_function_entered(const struct module *module, uint64_t entry)
{
    if (arch_second_entry(module, entry - LOCAL_ENTRY_OFFSET) == entry)
        return entry - LOCAL_ENTRY_OFFSET;
    return starts_epilogue_helper(module, entry) ? 0 : entry;
}

// ---- Stubs

// The code that every unresolved entry of the PLT leads to, or its part after the bcl.
static bool is_resolver_stub(const struct module *module, uint64_t address)
{
    int first = word_at(module, address, 0) == MFSPR(R0, SPR_LR) ? 2 : 0;
    if (word_at(module, address, first - 1) != GET_PC || word_at(module, address, first) != MFSPR(R11, SPR_LR))
        return false;
    for (int i = first; i < LONGEST_STUB; i++)
        if (word_at(module, address, i + 1) == BCTR)
            return word_at(module, address, i) == LOAD_RESOLVER_ARGUMENT;
    return false;
}

bool enters_resolver(uint64_t pc)
{
    return word_at(NULL, pc, -1) == LOAD_RESOLVER_ARGUMENT;
}

// What a call stub may hold besides the loading of r12.
static bool is_stub_filler(uint32_t word)
{
    static const uint32_t fillers[] = {NOP, SAVE_TOC, MTSPR(SPR_CTR, R12),
                                       // Finding its own address, for a caller that has no TOC.
                                       MFSPR(R12, SPR_LR), GET_PC, MFSPR(R11, SPR_LR), MTSPR(SPR_LR, R12),
                                       // The short cut of __tls_get_addr_opt, which works in r0 or r11.
                                       D_FORM(OP_LD, R0, R3, 0), D_FORM(OP_LD, R11, R3, 0), D_FORM(OP_LD, R12, R3, 8),
                                       D_FORM(11, 1, R0, 0), D_FORM(11, 1, R11, 0), X_FORM(XO_OR, R3, R0, R3),
                                       X_FORM(266, R3, R12, R13), D_FORM(19, 12, 2, 32), X_FORM(XO_OR, R0, R3, R0),
                                       MFSPR(R0, SPR_LR)};
    for (size_t i = 0; i < COUNT_OF(fillers); i++)
        if (word == fillers[i])
            return true;
    return is_like(word, OP_ADDIS, R2, R2) || is_like(word, OP_ADDI, R2, R2);
}

static bool computes_target(uint32_t word)
{
    unsigned opcode = opcode_field(word);
    int base = ra_field(word);
    return (opcode == OP_ADDIS || opcode == OP_ADDI || is_ld(word)) && rt_field(word) == R12 &&
           (base == R2 || base == R11 || base == R12);
}

// Compilers jump through other pointers in the same way, but only a stub loads from the PLT or takes an address.
static bool is_relative_target(const struct module *module, uint64_t address)
{
    uint32_t prefix = word_at(module, address, 0), word = word_at(module, address, 1);
    return is_like(word, OP_ADDI, R12, 0) ||
           (is_like(word, PLD, R12, 0) && module_in_plt_section(module, address + long_displacement(prefix, word)));
}

// A stub ends in a jump through CTR, or else only lengthens a call's reach or sets up a TOC. A function may be no more
// than that second kind, so it takes the lack of a symbol, or an address in r12, to tell.
static bool is_call_stub(const struct module *module, uint64_t start)
{
    bool has_target = false, knows_own_address = false, keeps_link = false;
    for (uint64_t at = start; at < start + (uint64_t)LONGEST_STUB * INSTRUCTION_SIZE; at += INSTRUCTION_SIZE) {
        uint32_t word = word_at(module, at, 0);
        knows_own_address |= word == MFSPR(R11, SPR_LR);
        if (opcode_field(word) == OP_PREFIX && is_relative_target(module, at)) {
            at += INSTRUCTION_SIZE;
            has_target = knows_own_address = true;
        } else if (computes_target(word)) {
            has_target = true;
        } else if (word == D_FORM(OP_STD, R0, R1, 8) || word == D_FORM(OP_STD, R11, R1, 8)) {
            keeps_link = true;
        } else if (is_plain_jump(word)) {
            return (has_target && knows_own_address) || module_is_between_symbols(module, start);
        } else if (!is_stub_filler(word)) {
            return has_target && word == (BCTR | keeps_link);
        }
    }
    return false;
}

bool arch_is_stub(const struct module *module, uint64_t address)
{
    uint32_t word = word_at(module, address, 0);
    uint64_t leads_to = is_plain_jump(word) ? address + ((int32_t)(word << 6) >> 6) : address;
    return is_resolver_stub(module, leads_to) || is_call_stub(module, address);
}

// ---- Other stacks

// An epilogue follows the back chain, at offset 0.
static bool loads_saved_stack_pointer(uint32_t word)
{
    return is_ld(word) && rt_field(word) == R1 && ((uint16_t)word || (ra_field(word) != R1 && ra_field(word) != R31));
}

bool may_switch_stacks(const struct instruction *instruction)
{
    return instruction->stack_effect == STACK_LOADED || loads_saved_stack_pointer(instruction->arch.word);
}

bool resumes_context(uint64_t pc)
{
    for (int back = 1; back <= LONGEST_CONTEXT_LOAD; back++) {
        uint32_t word = word_at(NULL, pc, -back);
        if (loads_saved_stack_pointer(word))
            return true;
        if (!word || (opcode_field(word) >= 16 && opcode_field(word) <= 19))
            break;
    }
    return false;
}
