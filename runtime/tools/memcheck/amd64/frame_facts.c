// Judges how a function uses its stack frame. Decoding all of it would cost too much, so this looks for the bytes of
// the operands that matter. Other bytes can look the same, which costs a little time and nothing else.
#include <string.h>

#include "runtime/tools/memcheck/probes.h"

enum {
    LEA = 0x8d,
    MOV = 0x89,
    SUB = 0x29,
    REX_W = 0x48,
    REX_R = 0x04,
    TO_RSP = 0xc4,     // from the register in the middle bits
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

// By `sub %reg, %rsp`, or by a move that is not from the frame pointer.
static bool moves_stack_pointer(const uint8_t *first, const uint8_t *last)
{
    for (const uint8_t *at = first; at + 2 < last; at++)
        if ((at[2] & MODRM_FORM) == TO_RSP && (at[0] & ~REX_R) == REX_W &&
            (at[1] == SUB || (at[1] == MOV && (at[0] != REX_W || at[2] != (TO_RSP | RBP << 3)))))
            return true;
    return false;
}

static int32_t short_offset(uint8_t byte)
{
    return byte > INT8_MAX ? byte - (UINT8_MAX + 1) : byte;
}

// How far below the stack pointer the addresses that it takes reach. The frame pointer, if it has one, is `size`
// bytes above.
static uint8_t exposed_red_zone(const uint8_t *first, const uint8_t *last, bool has_frame_pointer, int64_t size)
{
    int64_t lowest = 0;
    for (const uint8_t *at = first; at + 3 < last && (at = memchr(at, LEA, last - at - 3)); at++) {
        int32_t offset = short_offset(at[2]);
        if (at[1] >> 6 == 2 && at + 5 < last)
            memcpy(&offset, at + 2, sizeof offset);
        int64_t place = 0;
        if ((at[1] & MODRM_FORM) == SIB_AND_BYTE && at[2] == SIB_OF_RSP)
            place = short_offset(at[3]);
        else if (has_frame_pointer && (at[1] & 7) == RBP && at[1] >> 6)
            place = size + offset;
        if (place < lowest && place >= -ARCH_RED_ZONE)
            lowest = place;
    }
    return -lowest;
}

struct prologue {
    bool sets_frame_pointer; // before it makes its frame; otherwise %rbp just points into that
    bool calls;
    uint32_t size;
};

// Up to the first call.
static struct prologue read_prologue(uint64_t pc, uint64_t end, uint64_t frame_pointer_place)
{
    struct prologue prologue = {.sets_frame_pointer = true};
    struct instruction instruction;
    bool is_straight = true;
    for (unsigned i = 0; i < PROLOGUE_INSTRUCTIONS && pc < end && !prologue.calls; i++, pc += instruction.length) {
        if (decode_instruction(pc, (const uint8_t *)pc, end - pc, &instruction) != DECODE_OK)
            break;
        prologue.calls = instruction.flow == FLOW_CALL || instruction.flow == FLOW_INDIRECT_CALL;
        if (pc <= frame_pointer_place) {
            prologue.sets_frame_pointer &= instruction.stack_effect != STACK_CONSTANT;
            continue;
        }
        is_straight &= instruction.flow == FLOW_NEXT;
        if (is_straight && instruction.stack_change < 0)
            prologue.size += -(uint32_t)instruction.stack_change;
    }
    return prologue;
}

struct frame_facts arch_frame_facts(uint64_t start, uint64_t end)
{
    static const uint8_t copies_to_rbp[] = {REX_W, MOV, FROM_RSP | RBP};
    const uint8_t *first = (const uint8_t *)start, *last = (const uint8_t *)end - 1;
    const uint8_t *copy = memmem(first, min_u64(end - start, 64), copies_to_rbp, sizeof copies_to_rbp);
    struct prologue prologue = copy ? read_prologue(start, end, (uint64_t)copy) : (struct prologue){0};
    bool has_frame_pointer = prologue.sets_frame_pointer;
    struct frame_facts facts = {
        // Variables can be below the stack pointer, by way of the frame pointer, only in a function that calls nothing.
        .uses_red_zone = has_negative_offset(first, last) || (has_frame_pointer && !prologue.calls),
        .escapes = takes_an_address(first, last, has_frame_pointer),
        .size = has_frame_pointer ? prologue.size : 0,
    };
    facts.allocates = has_frame_pointer && facts.escapes && moves_stack_pointer(first, last);
    if (facts.uses_red_zone && facts.escapes)
        facts.exposed = exposed_red_zone(first, last, has_frame_pointer, facts.size);
    return facts;
}
