// Encodes the instructions of emit.h.
#include "runtime/arch/amd64/emit.h"

enum { REX = 0x40, REX_W = 8, REX_R = 4, REX_X = 2, OPERAND_16 = 0x66, LONGEST_INDIRECT_JUMP = 8 };

// Opcodes of more than one byte are written most significant byte first.
static void emit_opcode(struct area *code, uint32_t opcode)
{
    if (opcode > 0xffff)
        emit_byte(code, opcode >> 16);
    if (opcode > 0xff)
        emit_byte(code, opcode >> 8);
    emit_byte(code, opcode);
}

static void emit_rex(struct area *code, unsigned size, int reg, int index, int base)
{
    unsigned bits = (size == 8 ? REX_W : 0) | (reg >= 8 ? REX_R : 0) | (index >= 8 ? REX_X : 0) | (base >= 8);
    if (bits)
        emit_byte(code, REX | bits);
}

static void emit_modrm(struct area *code, unsigned mod, int reg, int rm)
{
    emit_byte(code, mod << 6 | (reg & 7) << 3 | (rm & 7));
}

// ModRM, SIB and displacement. `trailing` bytes of immediate follow them.
static void emit_operand(struct area *code, int reg, struct memory memory, unsigned trailing)
{
    bool has_base = memory.base != NO_REGISTER;
    bool has_index = memory.index != NO_REGISTER;
    int64_t relative = memory.displacement - (int64_t)(code->at + 5 + trailing);
    bool prefers_absolute = code->avoids_relative && trailing && fits_32_bits(memory.displacement);
    if (!has_base && !has_index && !memory.is_32_bit && fits_32_bits(relative) && !prefers_absolute) {
        emit_modrm(code, 0, reg, RBP);
        emit_32(code, relative);
        return;
    }
    unsigned mod = 2;
    if (!has_base || (memory.displacement == 0 && (memory.base & 7) != RBP))
        mod = 0;
    else if (memory.displacement == (int8_t)memory.displacement)
        mod = 1;
    if (has_index || !has_base || (memory.base & 7) == RSP) {
        emit_modrm(code, mod, reg, RSP);
        emit_modrm(code, __builtin_ctz(memory.scale), has_index ? memory.index : RSP, has_base ? memory.base : RBP);
    } else {
        emit_modrm(code, mod, reg, memory.base);
    }
    if (mod == 1)
        emit_byte(code, memory.displacement);
    else if (mod == 2 || !has_base)
        emit_32(code, memory.displacement);
}

// The segment comes first, which is how a signal handler tells a shadow probe.
static void emit_address_prefixes(struct area *code, struct memory memory)
{
    if (memory.segment)
        emit_byte(code, memory.segment);
    if (memory.is_32_bit)
        emit_byte(code, ADDRESS_32_PREFIX);
}

static void emit_with_memory(struct area *code, unsigned size, uint32_t opcode, int reg, struct memory memory,
                             unsigned trailing)
{
    emit_address_prefixes(code, memory);
    if (size == 2)
        emit_byte(code, OPERAND_16);
    emit_rex(code, size, reg, memory.index, memory.base);
    emit_opcode(code, opcode);
    emit_operand(code, reg, memory, trailing);
}

static void emit_with_register(struct area *code, unsigned size, uint32_t opcode, int reg, int rm)
{
    emit_rex(code, size, reg, NO_REGISTER, rm);
    emit_opcode(code, opcode);
    emit_modrm(code, 3, reg, rm);
}

static void emit_with_immediate(struct area *code, unsigned size, uint32_t opcode, int extension, struct memory memory,
                                unsigned immediate_size, uint32_t value)
{
    emit_with_memory(code, size, opcode, extension, memory, immediate_size);
    emit_bytes(code, &value, immediate_size);
}

void emit_load(struct area *code, unsigned size, int reg, struct memory from)
{
    if (size < 4)
        emit_with_memory(code, 4, size == 1 ? 0x0fb6 : 0x0fb7, reg, from, 0);
    else
        emit_with_memory(code, size, 0x8b, reg, from, 0);
}

void emit_load_ah(struct area *code, struct memory from)
{
    const int ah = 4;
    emit_with_memory(code, 1, 0x8a, ah, from, 0);
}

void emit_load_signed_32(struct area *code, int reg, struct memory from)
{
    emit_with_memory(code, 8, 0x63, reg, from, 0);
}

void emit_store(struct area *code, unsigned size, struct memory to, int reg)
{
    emit_with_memory(code, size, 0x89, reg, to, 0);
}

void emit_store_byte(struct area *code, struct memory to, int reg)
{
    if (to.segment)
        emit_byte(code, to.segment);
    if (to.is_32_bit)
        emit_byte(code, ADDRESS_32_PREFIX);
    // Without a REX prefix, four of the numbers would name %ah to %bh.
    emit_byte(code, REX | (reg >= 8 ? REX_R : 0) | (to.index >= 8 ? REX_X : 0) | (to.base >= 8));
    emit_byte(code, 0x88);
    emit_operand(code, reg, to, 0);
}

void emit_store_constant(struct area *code, unsigned size, struct memory to, int32_t value)
{
    emit_with_immediate(code, size, size == 1 ? 0xc6 : 0xc7, 0, to, size == 8 ? 4 : size, value);
}

void emit_store_64(struct area *code, struct memory to, uint64_t value)
{
    emit_store_constant(code, 8, to, (int32_t)value);
    if (!fits_32_bits((int64_t)value))
        emit_store_constant(code, 4, memory_plus(to, 4), (int32_t)(value >> 32));
}

void emit_move(struct area *code, int to, int from)
{
    emit_with_register(code, 8, 0x8b, to, from);
}

void emit_move_constant(struct area *code, int reg, uint64_t value)
{
    unsigned size = value <= UINT32_MAX ? 4 : 8;
    emit_rex(code, size, 0, NO_REGISTER, reg);
    emit_byte(code, 0xb8 | (reg & 7));
    emit_bytes(code, &value, size);
}

void emit_lea(struct area *code, unsigned size, int reg, struct memory memory)
{
    emit_with_memory(code, size, 0x8d, reg, memory, 0);
}

void emit_arithmetic(struct area *code, enum arithmetic operation, unsigned size, int reg, struct memory operand)
{
    emit_with_memory(code, size, operation << 3 | 3, reg, operand, 0);
}

void emit_arithmetic_constant(struct area *code, enum arithmetic operation, unsigned size, struct memory operand,
                              int32_t value)
{
    if (size == 1 || value == (int8_t)value)
        emit_with_immediate(code, size, size == 1 ? 0x80 : 0x83, operation, operand, 1, value);
    else
        emit_with_immediate(code, size, 0x81, operation, operand, size == 2 ? 2 : 4, value);
}

void emit_arithmetic_register(struct area *code, enum arithmetic operation, unsigned size, int reg, int32_t value)
{
    emit_with_register(code, size, value == (int8_t)value ? 0x83 : 0x81, operation, reg);
    emit_bytes(code, &value, value == (int8_t)value ? 1 : 4);
}

void emit_add_to_memory(struct area *code, struct memory to, int reg)
{
    emit_with_memory(code, 8, OP_ADD << 3 | 1, reg, to, 0);
}

void emit_add(struct area *code, int to, int reg)
{
    emit_with_register(code, 8, OP_ADD << 3 | 3, to, reg);
}

void emit_subtract(struct area *code, int from, int reg)
{
    emit_with_register(code, 8, OP_SUB << 3 | 3, from, reg);
}

void emit_compare(struct area *code, int left, int right)
{
    emit_align_jump(code, 3 + JUMP_IF_SIZE);
    emit_with_register(code, 8, OP_CMP << 3 | 3, left, right);
}

void emit_test_al(struct area *code, uint8_t value)
{
    emit_opcode(code, 0xa800 | value);
}

void emit_and_constant(struct area *code, unsigned size, int reg, int32_t value)
{
    emit_with_register(code, size, 0x81, OP_AND, reg);
    emit_32(code, value);
}

void emit_multiply(struct area *code, int reg, int32_t factor)
{
    emit_with_register(code, 8, 0x69, reg, reg);
    emit_32(code, factor);
}

void emit_move_signed_32(struct area *code, int to, int from)
{
    emit_with_register(code, 8, 0x63, to, from);
}

void emit_multiply_by(struct area *code, int reg, struct memory factor)
{
    emit_with_memory(code, 8, 0x0faf, reg, factor, 0);
}

void emit_shift(struct area *code, enum shift_operation operation, unsigned size, int reg, unsigned count)
{
    emit_with_register(code, size, 0xc1, operation, reg);
    emit_byte(code, count);
}

void emit_test(struct area *code, unsigned size, struct memory operand, int reg)
{
    emit_with_memory(code, size, 0x85, reg, operand, 0);
}

void emit_test_self(struct area *code, int reg)
{
    emit_align_jump(code, 3 + JUMP_IF_SIZE);
    emit_with_register(code, 8, 0x85, reg, reg);
}

void emit_test_constant(struct area *code, unsigned size, struct memory operand, uint32_t value)
{
    emit_with_immediate(code, size, size == 1 ? 0xf6 : 0xf7, 0, operand, size == 8 ? 4 : size, value);
}

void emit_set_if(struct area *code, unsigned condition, struct memory to)
{
    emit_with_memory(code, 1, 0x0f90 | condition, 0, to, 0);
}

void emit_set_al_if(struct area *code, enum condition condition)
{
    emit_with_register(code, 1, 0x0f90 | condition, 0, RAX);
}

void emit_load_if(struct area *code, enum condition condition, int reg, struct memory from)
{
    emit_with_memory(code, 8, 0x0f40 | condition, reg, from, 0);
}

void emit_hash_16(struct area *code, int reg, int data)
{
    emit_byte(code, 0xf2);
    emit_with_register(code, 4, 0x0f38f1, reg, data); // crc32
    emit_with_register(code, 4, 0x0fb7, reg, reg);    // movzx
}

void emit_top_byte_of_ecx(struct area *code)
{
    emit_opcode(code, 0x0fc8 | RCX);               // bswap
    emit_with_register(code, 4, 0x0fb6, RCX, RCX); // movzx
}

void emit_flags_to_ax(struct area *code)
{
    emit_byte(code, 0x9f); // lahf
    emit_set_al_if(code, IF_OVERFLOW);
}

void emit_flags_from_ax(struct area *code)
{
    emit_opcode(code, 0x047f); // add al, 127: overflows if it is 1
    emit_byte(code, 0x9e);     // sahf
}

enum { VMOVUPS_LOAD = 0x10, VMOVUPS_STORE = 0x11, VPTEST = 0x17, VORPS = 0x56, VXORPS = 0x57 };

static void emit_vex(struct area *code, unsigned opcode, unsigned size, unsigned vector, int index, int base)
{
    bool has_source = opcode == VORPS || opcode == VXORPS;
    unsigned extensions = (vector >= 8) << 7 | (index >= 8) << 6 | (base >= 8) << 5;
    unsigned last = (~(has_source ? vector : 0) & 15) << 3 | (size == 32) << 2 | (opcode == VPTEST);
    if (opcode == VPTEST || extensions & 0x60)
        emit_opcode(code, 0xc40000 | ((extensions ^ 0xe0) | (opcode == VPTEST ? 2 : 1)) << 8 | last);
    else
        emit_opcode(code, 0xc500 | (extensions ^ 0x80) | last);
    emit_byte(code, opcode);
}

void emit_extract_bits(struct area *code, int to, int from, struct memory mask)
{
    enum { PEXT = 0xf5, PREFIX_F3 = 2, MAP_0F38 = 2 };
    unsigned extensions = (to >= 8) << 7 | (mask.index >= 8) << 6 | (mask.base >= 8) << 5;
    emit_opcode(code, 0xc40000 | ((extensions ^ 0xe0) | MAP_0F38) << 8 | (~from & 15) << 3 | PREFIX_F3);
    emit_byte(code, PEXT);
    emit_operand(code, to, mask, 0);
}

void emit_vector(struct area *code, enum vector_operation operation, unsigned size, unsigned vector,
                 struct memory operand)
{
    static const uint8_t opcodes[] = {VMOVUPS_LOAD, VMOVUPS_STORE, VORPS, VPTEST};
    emit_address_prefixes(code, operand);
    emit_vex(code, opcodes[operation], size, vector, operand.index, operand.base);
    emit_operand(code, (int)vector, operand, 0);
}

void emit_vector_test_self(struct area *code, unsigned size, unsigned vector)
{
    emit_vex(code, VPTEST, size, vector, NO_REGISTER, (int)vector);
    emit_modrm(code, 3, (int)vector, (int)vector);
}

void emit_vector_zero(struct area *code, unsigned vector)
{
    emit_vex(code, VXORPS, 16, vector, NO_REGISTER, (int)vector);
    emit_modrm(code, 3, (int)vector, (int)vector);
}

static void emit_vector_move(struct area *code, unsigned opcode, unsigned size, unsigned vector, struct memory memory)
{
    unsigned length = size / 32;
    unsigned not_bit_3 = vector & 8 ? 0 : 0x80;
    if (size == 64 || vector >= 16) {
        const uint8_t evex[] = {0x62, not_bit_3 | 0x60 | (vector & 16 ? 0 : 0x10) | 1, 0x7c, length << 5 | 8};
        emit_bytes(code, evex, sizeof evex);
    } else {
        const uint8_t vex[] = {0xc5, not_bit_3 | 0x78 | length << 2};
        emit_bytes(code, vex, sizeof vex);
    }
    emit_byte(code, opcode);
    emit_operand(code, (int)vector, memory, 0);
}

void emit_load_vector(struct area *code, unsigned size, unsigned vector, struct memory from)
{
    emit_vector_move(code, VMOVUPS_LOAD, size, vector, from);
}

void emit_store_vector(struct area *code, unsigned size, struct memory to, unsigned vector)
{
    emit_vector_move(code, VMOVUPS_STORE, size, vector, to);
}

void emit_store_opmask(struct area *code, struct memory to, unsigned opmask)
{
    emit_opcode(code, 0xc5f891); // kmovw
    emit_operand(code, (int)opmask, to, 0);
}

void emit_push_constant(struct area *code, uint64_t value)
{
    emit_byte(code, 0x68);
    emit_32(code, value);
    if (!fits_32_bits((int64_t)value))
        emit_store_constant(code, 4, memory_at(RSP, 4), (int32_t)(value >> 32));
}

void emit_push(struct area *code, struct memory from)
{
    emit_with_memory(code, 4, 0xff, 6, from, 0);
}

void emit_pop_register(struct area *code, int reg)
{
    emit_rex(code, 4, 0, NO_REGISTER, reg);
    emit_byte(code, 0x58 | (reg & 7));
}

void emit_pop(struct area *code, struct memory to)
{
    emit_with_memory(code, 4, 0x8f, 0, to, 0);
}

void emit_pushf(struct area *code)
{
    emit_byte(code, 0x9c);
}

void emit_popf(struct area *code)
{
    emit_byte(code, 0x9d);
}

static void emit_nop(struct area *code, unsigned size)
{
    static const uint8_t nops[][8] = {
        {0x90},
        {0x66, 0x90},
        {0x0f, 0x1f},
        {0x0f, 0x1f, 0x40},
        {0x0f, 0x1f, 0x44},
        {0x66, 0x0f, 0x1f, 0x44},
        {0x0f, 0x1f, 0x80},
        {0x0f, 0x1f, 0x84},
    };
    for (unsigned piece = 0; size; size -= piece) {
        piece = min_u64(size, COUNT_OF(nops));
        emit_bytes(code, nops[piece - 1], piece);
    }
}

void emit_align_jump(struct area *code, unsigned size)
{
    const unsigned window = 32;
    unsigned room = window - (uintptr_t)code->at % window;
    if (code->aligns_jumps && size >= room)
        emit_nop(code, room);
}

void emit_align_loop(struct area *code)
{
    emit_nop(code, -(uintptr_t)code->at % CODE_LINE_SIZE);
}

void emit_ret(struct area *code)
{
    emit_align_jump(code, 1);
    emit_byte(code, 0xc3);
}

static uint8_t *emit_relative(struct area *code, uint32_t opcode, const uint8_t *target)
{
    emit_opcode(code, opcode);
    uint8_t *patch = code->at;
    emit_32(code, target ? target - (patch + 4) : 0);
    return patch;
}

uint8_t *emit_jump(struct area *code, const uint8_t *target)
{
    return emit_relative(code, 0xe9, target);
}

uint8_t *emit_jump_if(struct area *code, unsigned condition, const uint8_t *target)
{
    emit_align_jump(code, JUMP_IF_SIZE);
    return emit_relative(code, 0x0f80 | condition, target);
}

uint8_t *emit_call(struct area *code, const uint8_t *target)
{
    emit_align_jump(code, 2 * JUMP_SIZE);
    return emit_relative(code, 0xe8, target);
}

void emit_jump_through(struct area *code, struct memory pointer)
{
    emit_align_jump(code, LONGEST_INDIRECT_JUMP);
    emit_with_memory(code, 4, 0xff, 4, pointer, 0);
}

void emit_call_through(struct area *code, struct memory pointer)
{
    emit_align_jump(code, LONGEST_INDIRECT_JUMP + JUMP_SIZE);
    emit_with_memory(code, 4, 0xff, 2, pointer, 0);
}

uint8_t *emit_skip_if(struct area *code, enum condition condition)
{
    emit_opcode(code, (0x70 | condition) << 8);
    return code->at;
}

uint8_t *emit_skip_if_rcx_zero(struct area *code)
{
    emit_align_jump(code, 2);
    emit_opcode(code, 0xe300);
    return code->at;
}

void emit_land_at(uint8_t *skip, const uint8_t *target)
{
    if (target - skip != (int8_t)(target - skip))
        fatal("internal error: a short jump is out of reach");
    skip[-1] = (uint8_t)(target - skip);
}

void emit_land(struct area *code, uint8_t *skip)
{
    emit_land_at(skip, code->at);
}
