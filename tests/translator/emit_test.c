// What the assembler emits, read back by the decoder. This needs no processor that can run it.
#include "runtime/arch/amd64/decode.h"
#include "runtime/arch/amd64/emit.h"
#include "tests/unit/unit.h"

static _Alignas(32) uint8_t buffer[64];

static void read_back(const struct area *code, ZydisDecodedInstruction *decoded, ZydisDecodedOperand *operands)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ck_assert(ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, buffer, sizeof buffer, decoded, operands)));
    ck_assert_uint_eq(decoded->length, code->at - buffer);
}

START_TEST(every_form_of_address_reads_back)
{
    const int64_t displacements[] = {0, 1, -128, 127, 128, INT32_MIN, INT32_MAX};
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    uint64_t seed = 3;
    for (int round = 0; round < 5000; round++) {
        int base = (int)(test_random(&seed) % 17) - 1, index = (int)(test_random(&seed) % 17) - 1;
        unsigned size = 1U << test_random(&seed) % 4;
        struct memory memory = memory_indexed(base, index == RSP ? NO_REGISTER : index, 1U << test_random(&seed) % 4,
                                              displacements[test_random(&seed) % COUNT_OF(displacements)]);
        memory.segment = SEGMENT_GS;
        memory.is_32_bit = test_random(&seed) % 2;
        struct area code = {.at = buffer};
        emit_arithmetic_constant(&code, OP_CMP, size, memory, 0);
        read_back(&code, &decoded, operands);
        ck_assert(decoded.mnemonic == ZYDIS_MNEMONIC_CMP && buffer[0] == SEGMENT_GS && operands[0].size == 8 * size);
        ck_assert_int_eq(gpr_of(operands[0].mem.base), memory.base);
        ck_assert_int_eq(gpr_of(operands[0].mem.index), memory.index);
        ck_assert(memory.index == NO_REGISTER || operands[0].mem.scale == memory.scale);
        ck_assert_int_eq(operands[0].mem.disp.value, memory.displacement);
        ck_assert_uint_eq(decoded.address_width, memory.is_32_bit ? 32 : 64);
    }
}
END_TEST

START_TEST(any_vector_register_can_be_stored)
{
    static const ZydisRegister first[] = {ZYDIS_REGISTER_XMM0, ZYDIS_REGISTER_YMM0, ZYDIS_REGISTER_ZMM0};
    static uint8_t target[64];
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    for (unsigned width = 0; width < COUNT_OF(first); width++) {
        struct area code = {.at = buffer};
        emit_store_vector(&code, 16 << width, variable(target), _i);
        read_back(&code, &decoded, operands);
        ck_assert_int_eq(decoded.mnemonic, ZYDIS_MNEMONIC_VMOVUPS);
        ck_assert_int_eq(operands[decoded.operand_count - 1].reg.value, first[width] + _i);
        ck_assert_ptr_eq(code.at + operands[0].mem.disp.value, target);
    }
}
END_TEST

START_TEST(vector_probes_read_back)
{
    static const ZydisMnemonic mnemonics[] = {ZYDIS_MNEMONIC_VMOVUPS, ZYDIS_MNEMONIC_VMOVUPS, ZYDIS_MNEMONIC_VORPS,
                                              ZYDIS_MNEMONIC_VPTEST};
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    for (unsigned vector = 0; vector < 16; vector++) {
        struct area code = {.at = buffer};
        int base = (int)(vector * 7 % 16), index = vector % 2 ? R9 : RDX;
        emit_vector(&code, _i, 32, vector, memory_indexed(base, index, 4, 96));
        read_back(&code, &decoded, operands);
        const ZydisDecodedOperand *memory = &operands[_i == VECTOR_STORE ? 0 : decoded.operand_count_visible - 1];
        ck_assert_int_eq(decoded.mnemonic, mnemonics[_i]);
        ck_assert_int_eq(operands[_i == VECTOR_STORE || _i == VECTOR_OR].reg.value, ZYDIS_REGISTER_YMM0 + vector);
        ck_assert(gpr_of(memory->mem.base) == base && gpr_of(memory->mem.index) == index && memory->size == 256);
    }
}
END_TEST

START_TEST(an_aligned_jump_stays_clear_of_a_windows_end)
{
    struct area code = {.at = buffer + _i, .aligns_jumps = true};
    uint8_t *jump = emit_jump_if(&code, IF_EQUAL, buffer) - 2;
    ck_assert_int_eq((jump - buffer) / 32, (code.at - buffer) / 32);
    ck_assert(jump == buffer + _i || _i + JUMP_IF_SIZE >= 32);
    if (jump == buffer + _i)
        return;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    memmove(buffer, buffer + _i, 32);
    read_back(&(struct area){.at = jump - _i}, &decoded, operands);
    ck_assert_int_eq(decoded.mnemonic, ZYDIS_MNEMONIC_NOP);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("emit");
    TCase *cases = tcase_create("emit");
    tcase_add_test(cases, every_form_of_address_reads_back);
    tcase_add_loop_test(cases, any_vector_register_can_be_stored, 0, 32);
    tcase_add_loop_test(cases, vector_probes_read_back, VECTOR_LOAD, VECTOR_TEST + 1);
    tcase_add_loop_test(cases, an_aligned_jump_stays_clear_of_a_windows_end, 24, 32);
    suite_add_tcase(suite, cases);
    return suite;
}
