// Judges how a function uses its stack frame. Decoding all of it would cost too much, so this looks for the bytes of
// the operands that matter. Other bytes can look the same, which costs a little time and nothing else.
#include <string.h>

#include "runtime/arch/arch.h"

enum {
    LEA = 0x8d,
    MOV = 0x89,
    MODRM_FORM = 0xc7, // the bits that are not the register
    SIB_OF_RSP = 0x24,
    SIB_AND_BYTE = 0x44,
    FROM_RSP = 0xe0, // to the register in the low bits
    PROLOGUE_INSTRUCTIONS = 48,
};

static bool has_negative_offset(const uint8_t *first, const uint8_t *last)
{
    for (const uint8_t *at = first + 1; at < last && (at = memchr(at, SIB_OF_RSP, last - at)); at++)
        if ((at[-1] & MODRM_FORM) == SIB_AND_BYTE && (int8_t)at[1] < 0)
            return true;
    return false;
}

static bool takes_an_address(const uint8_t *first, const uint8_t *last, bool has_frame_pointer)
{
    for (const uint8_t *at = first; at + 1 < last; at++) {
        unsigned base = (at[1] & 7) == RSP ? at[2] & 7 : at[1] & 7;
        if (at[0] == LEA && (base == RSP || (base == RBP && has_frame_pointer && at[1] >> 6)))
            return true;
        if (at[0] == MOV && (at[1] & ~7) == FROM_RSP && !(has_frame_pointer && base == RBP))
            return true;
    }
    return false;
}

// Up to the first call, which it reports.
static bool read_prologue(uint64_t pc, uint64_t end, uint32_t *frame_size)
{
    struct instruction instruction;
    bool is_straight = true;
    for (unsigned i = 0; i < PROLOGUE_INSTRUCTIONS && pc < end; i++, pc += instruction.length) {
        if (decode_instruction(pc, (const uint8_t *)pc, end - pc, &instruction) != DECODE_OK)
            break;
        if (instruction.flow == FLOW_CALL || instruction.flow == FLOW_INDIRECT_CALL)
            return true;
        is_straight &= instruction.flow == FLOW_NEXT;
        if (is_straight && !*frame_size && instruction.stack_effect == STACK_CONSTANT && instruction.stack_change < 0)
            *frame_size = -(uint32_t)instruction.stack_change;
    }
    return false;
}

struct frame_facts arch_frame_facts(uint64_t start, uint64_t end)
{
    static const uint8_t sets_frame_pointer[] = {0x48, MOV, FROM_RSP | RBP};
    const uint8_t *first = (const uint8_t *)start, *last = (const uint8_t *)end - 1;
    bool has_frame_pointer = memmem(first, min_u64(end - start, 64), sets_frame_pointer, sizeof sets_frame_pointer);
    struct frame_facts facts = {has_negative_offset(first, last), takes_an_address(first, last, has_frame_pointer), 0};
    // Variables can be below the stack pointer, by way of the frame pointer, only in a function that calls nothing.
    if (has_frame_pointer && !read_prologue(start, end, &facts.size))
        facts.uses_red_zone = true;
    return facts;
}
