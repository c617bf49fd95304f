// See decode_memo.h. Entries are only ever added, so the table needs no lock. A form's length is guessed, and an entry
// is made only if Zydis agrees with the guess, so a wrong guess costs time and nothing else.
#include "runtime/arch/amd64/decode_memo.h"

#include <stdatomic.h>
#include <string.h>

enum { SLOT_BITS = 14, POOL_SIZE = 3 << 19, LONGEST_FORM = 7, MOST_PREFIXES = 3 };

struct entry {
    uint64_t form;
    struct instruction instruction; // cut short after its last operand
};

static const struct entry *_Atomic slots[1 << SLOT_BITS];
static _Alignas(struct entry) uint8_t pool[POOL_SIZE];
static atomic_size_t pool_used;
// By opcode map, as Zydis numbers them, and opcode. It is learnt from the instructions that have one.
static atomic_bool has_modrm[ZYDIS_OPCODE_MAP_0F3A + 1][256];

static bool is_prefix(uint8_t byte)
{
    return (byte & 0xf0) == 0x40 || byte == 0x66 || byte == 0xf2 || byte == 0xf3 || byte == 0x64 || byte == 0x2e;
}

static unsigned form_length(const uint8_t *bytes)
{
    const uint8_t *at = bytes;
    unsigned map = ZYDIS_OPCODE_MAP_DEFAULT;
    while (is_prefix(*at) && at < bytes + MOST_PREFIXES)
        at++;
    if (*at == 0x0f) {
        map = at[1] == 0x38 ? ZYDIS_OPCODE_MAP_0F38 : at[1] == 0x3a ? ZYDIS_OPCODE_MAP_0F3A : ZYDIS_OPCODE_MAP_0F;
        at += map == ZYDIS_OPCODE_MAP_0F ? 1 : 2;
    }
    if (atomic_load_explicit(&has_modrm[map][*at++], memory_order_relaxed))
        at += *at < 0xc0 && (*at & 7) == RSP ? 2 : 1;
    return at - bytes;
}

static uint64_t form_of(const uint8_t *bytes, unsigned length)
{
    uint64_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return word << (64 - 8 * length) | length;
}

// The slot that holds the form, or else a free one. The pool runs out long before the slots do.
static size_t slot_for(uint64_t form, const struct entry **entry)
{
    size_t slot = (form ^ form >> 29) * GOLDEN_MULTIPLIER >> (64 - SLOT_BITS);
    while ((*entry = slots[slot]) && (*entry)->form != form)
        slot = (slot + 1) % COUNT_OF(slots);
    return slot;
}

static size_t used_size(const struct instruction *instruction)
{
    return (const char *)&instruction->arch.operands[instruction->arch.decoded.operand_count] -
           (const char *)instruction;
}

static int64_t number_at(const uint8_t *bytes, unsigned offset, unsigned bits, bool is_signed)
{
    unsigned first = min_u64(offset, ARCH_MAX_INSTRUCTION_LENGTH - sizeof(uint64_t));
    uint64_t word = 0;
    memcpy(&word, bytes + first, sizeof word);
    word <<= 64 - bits - 8 * (offset - first);
    return is_signed ? (int64_t)word >> (64 - bits) : (int64_t)(word >> (64 - bits));
}

static bool is_encoded_immediate(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->encoding != ZYDIS_OPERAND_ENCODING_NONE;
}

static void read_numbers(const uint8_t *bytes, struct arch_instruction *arch)
{
    ZydisDecodedInstructionRaw *raw = &arch->decoded.raw;
    if (raw->disp.size)
        raw->disp.value = number_at(bytes, raw->disp.offset, raw->disp.size, true);
    if (raw->imm[0].size)
        raw->imm[0].value.s = number_at(bytes, raw->imm[0].offset, raw->imm[0].size, raw->imm[0].is_signed);
    for (unsigned i = 0; i < arch->decoded.operand_count_visible; i++) {
        ZydisDecodedOperand *operand = &arch->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.disp.has_displacement)
            operand->mem.disp.value = raw->disp.value;
        else if (is_encoded_immediate(operand))
            operand->imm.value.u = raw->imm[0].value.u;
    }
}

bool memo_recall(const uint8_t *bytes, struct instruction *instruction)
{
    unsigned length = form_length(bytes);
    const struct entry *entry = NULL;
    if (length <= LONGEST_FORM)
        slot_for(form_of(bytes, length), &entry);
    if (!entry)
        return false;
    memcpy(instruction, &entry->instruction, used_size(&entry->instruction));
    if (length < instruction->arch.decoded.length)
        read_numbers(bytes, &instruction->arch);
    return true;
}

void memo_remember(const uint8_t *bytes, const struct instruction *instruction)
{
    const ZydisDecodedInstruction *decoded = &instruction->arch.decoded;
    size_t size = offsetof(struct entry, instruction) + used_size(instruction);
    if (decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY || decoded->raw.imm[1].size || pool_used >= POOL_SIZE)
        return;
    if (decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM)
        atomic_store_explicit(&has_modrm[decoded->opcode_map][decoded->opcode], true, memory_order_relaxed);
    unsigned length = decoded->length - (decoded->raw.disp.size + decoded->raw.imm[0].size) / 8;
    if (length > LONGEST_FORM || length != form_length(bytes))
        return;
    size_t offset = atomic_fetch_add(&pool_used, size);
    if (offset + size > POOL_SIZE)
        return;
    struct entry *entry = (struct entry *)(pool + offset);
    const struct entry *rival = NULL;
    entry->form = form_of(bytes, length);
    memcpy(&entry->instruction, instruction, used_size(instruction));
    size_t slot = slot_for(entry->form, &rival);
    if (!rival)
        atomic_compare_exchange_strong(&slots[slot], &rival, entry);
}
