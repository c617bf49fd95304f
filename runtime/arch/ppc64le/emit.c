// The encodings behind emit.h. Lean, since jumps are patched from there.
#include "runtime/arch/ppc64le/emit.h"

// Rotates of a doubleword keep the sixth bit of each of their numbers apart.
static void emit_rldicr(struct area *code, int ra, int rs, unsigned shift, unsigned last_bit)
{
    emit_word(code, D_FORM(30, rs, ra, shift % 32 << 11 | last_bit % 32 << 6 | (last_bit & 32) | 4 | shift / 32 << 1));
}

void emit_load(struct area *code, unsigned size, int rt, struct memory from)
{
    static const uint8_t opcodes[] = {[1] = 34, [2] = 40, [4] = 32, [8] = OP_LD};
    emit_word(code, D_FORM(opcodes[size], rt, from.base, from.offset));
}

void emit_store(struct area *code, unsigned size, int rs, struct memory to)
{
    static const uint8_t opcodes[] = {[1] = 38, [2] = 44, [4] = 36, [8] = OP_STD};
    emit_word(code, D_FORM(opcodes[size], rs, to.base, to.offset));
}

void emit_ld(struct area *code, int rt, struct memory from)
{
    emit_load(code, 8, rt, from);
}

void emit_std(struct area *code, int rs, struct memory to)
{
    emit_store(code, 8, rs, to);
}

void emit_ldx(struct area *code, int rt, int ra, int rb)
{
    emit_word(code, X_FORM(21, rt, ra, rb));
}

void emit_larx(struct area *code, unsigned size, int rt, int rb)
{
    static const uint16_t opcodes[] = {[1] = 52, [2] = 116, [4] = 20, [8] = 84, [16] = 276};
    emit_word(code, X_FORM(opcodes[size], rt, 0, rb));
}

void emit_addi(struct area *code, int rt, int ra, int64_t number)
{
    emit_word(code, D_FORM(OP_ADDI, rt, ra, number));
}

void emit_addis(struct area *code, int rt, int ra, int64_t number)
{
    emit_word(code, D_FORM(OP_ADDIS, rt, ra, number));
}

void emit_add(struct area *code, int rt, int ra, int rb)
{
    emit_word(code, X_FORM(266, rt, ra, rb));
}

void emit_subf(struct area *code, int rt, int ra, int rb)
{
    emit_word(code, X_FORM(40, rt, ra, rb));
}

void emit_mulld(struct area *code, int rt, int ra, int rb)
{
    emit_word(code, X_FORM(233, rt, ra, rb));
}

void emit_extsw(struct area *code, int ra, int rs)
{
    emit_word(code, X_FORM(986, rs, ra, 0));
}

// As rldicl, whose six-bit fields keep their top bit apart.
void emit_srdi(struct area *code, int ra, int rs, unsigned bits)
{
    unsigned rotation = (64 - bits) % 64;
    emit_word(code, D_FORM(30, rs, ra, 0) | rotation % 32 << 11 | bits % 32 << 6 | (bits & 32) | rotation / 32 << 1);
}

void emit_mulli(struct area *code, int rt, int ra, int16_t number)
{
    emit_word(code, D_FORM(7, rt, ra, number));
}

void emit_mr(struct area *code, int ra, int rs)
{
    emit_or(code, ra, rs, rs);
}

void emit_or(struct area *code, int ra, int rs, int rb)
{
    emit_word(code, X_FORM(XO_OR, rs, ra, rb));
}

void emit_xor(struct area *code, int ra, int rs, int rb)
{
    emit_word(code, X_FORM(316, rs, ra, rb));
}

void emit_xoris(struct area *code, int ra, int rs, uint16_t number)
{
    emit_word(code, D_FORM(27, rs, ra, number));
}

void emit_clrrdi(struct area *code, int ra, int rs, unsigned bits)
{
    emit_rldicr(code, ra, rs, 0, 63 - bits);
}

void emit_rlwinm(struct area *code, int ra, int rs, unsigned shift, unsigned first_bit, unsigned last_bit)
{
    emit_word(code, D_FORM(21, rs, ra, shift << 11 | first_bit << 6 | last_bit << 1));
}

static void emit_ori(struct area *code, int ra, uint16_t number)
{
    if (number)
        emit_word(code, D_FORM(24, ra, ra, number));
}

static void emit_oris(struct area *code, int ra, uint16_t number)
{
    if (number)
        emit_word(code, D_FORM(25, ra, ra, number));
}

static void emit_signed_word(struct area *code, int rt, int32_t value)
{
    if (value == (int16_t)value) {
        emit_addi(code, rt, 0, value);
    } else {
        emit_addis(code, rt, 0, value >> 16);
        emit_ori(code, rt, value);
    }
}

void emit_constant(struct area *code, int rt, uint64_t value)
{
    if ((int64_t)value == (int32_t)value) {
        emit_signed_word(code, rt, (int32_t)value);
        return;
    }
    emit_signed_word(code, rt, (int32_t)(value >> 32));
    emit_rldicr(code, rt, rt, 32, 31);
    emit_oris(code, rt, value >> 16);
    emit_ori(code, rt, value);
}

void emit_and_dot(struct area *code, int ra, int rs, int rb)
{
    emit_word(code, X_FORM(28, rs, ra, rb) | 1);
}

void emit_andi_dot(struct area *code, int ra, int rs, uint16_t number)
{
    emit_word(code, D_FORM(28, rs, ra, number));
}

void emit_cmpld(struct area *code, int ra, int rb)
{
    emit_word(code, X_FORM(32, 1, ra, rb));
}

void emit_cmpldi(struct area *code, int ra, uint16_t number)
{
    emit_word(code, D_FORM(10, 1, ra, number));
}

void emit_crclr_eq(struct area *code)
{
    emit_word(code, D_FORM(19, 2, 2, 2 << 11 | 193 << 1));
}

void emit_mfcr(struct area *code, int rt)
{
    emit_word(code, X_FORM(19, rt, 0, 0));
}

void emit_mtcr(struct area *code, int rs)
{
    emit_word(code, X_FORM(144, rs, 0, 0) | 0xff << 12);
}

void emit_mfcr0(struct area *code, int rt)
{
    emit_word(code, X_FORM(19, rt, 0, 0) | 0x180 << 12);
}

void emit_mtcr0(struct area *code, int rs)
{
    emit_word(code, X_FORM(144, rs, 0, 0) | 0x180 << 12);
}

void emit_mfspr(struct area *code, int rt, enum spr spr)
{
    emit_word(code, MFSPR(rt, spr));
}

void emit_mtspr(struct area *code, enum spr spr, int rs)
{
    emit_word(code, MTSPR(spr, rs));
}

static uint32_t branch_to(const struct area *code, const uint8_t *target)
{
    return (uint32_t)OP_B << 26 | ((uint32_t)(target - code->at) & 0x3fffffc);
}

void emit_b(struct area *code, const uint8_t *target)
{
    emit_word(code, branch_to(code, target));
}

void emit_bl(struct area *code, const uint8_t *target)
{
    emit_word(code, branch_to(code, target) | 1);
}

void emit_bctrl(struct area *code)
{
    emit_word(code, BCTR | 1);
}

void emit_btar(struct area *code)
{
    emit_word(code, D_FORM(19, 20, 0, 560 << 1));
}

void emit_isync(struct area *code)
{
    emit_word(code, D_FORM(19, 0, 0, 150 << 1));
}

uint8_t *emit_skip_if(struct area *code, enum condition condition)
{
    emit_word(code, 16U << 26 | (uint32_t)condition << 16);
    return code->at - INSTRUCTION_SIZE;
}

void emit_land(struct area *code, uint8_t *skip)
{
    *(uint32_t *)skip |= (uint32_t)(code->at - skip);
}

void emit_prefix_padding(struct area *code)
{
    if ((uintptr_t)code->at % 64 == 64 - INSTRUCTION_SIZE)
        emit_word(code, NOP);
}

// __builtin___clear_cache emits nothing here in GCC 12. No 64-bit Power processor has smaller cache blocks than these.
void flush_code(const uint8_t *start, const uint8_t *end)
{
    const uint64_t block = 32;
    const uint8_t *first = (const uint8_t *)align_down((uint64_t)start, block);
    for (const uint8_t *at = first; at < end; at += block)
        __asm__ volatile("dcbst 0,%0" : : "r"(at) : "memory");
    __asm__ volatile("sync" : : : "memory");
    for (const uint8_t *at = first; at < end; at += block)
        __asm__ volatile("icbi 0,%0" : : "r"(at) : "memory");
    __asm__ volatile("sync; isync" : : : "memory");
}
