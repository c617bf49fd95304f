// The facts of instructions that a plain reading of the decoder's tables gets wrong. They need no such processor.
#include <string.h>

#include "runtime/arch/amd64/decode.h"
#include "runtime/arch/amd64/processor.h"
#include "runtime/core/port.h"
#include "tests/unit/unit.h"

#define BYTES(text) text, sizeof(text) - 1

static struct instruction decode(const char *bytes, size_t size)
{
    struct instruction instruction;
    ck_assert_int_eq(decode_instruction(0x1000, (const uint8_t *)bytes, size, &instruction), DECODE_OK);
    ck_assert_uint_eq(instruction.length, size);
    return instruction;
}

static const struct {
    const char *bytes;
    size_t size;
    unsigned count;
    struct access first;
} accesses[] = {
    {BYTES("\x0f\x1f\x44\x00\x00"), 0, {0}},                                        // nop [rax+rax]
    {BYTES("\x0f\x18\x08"), 0, {0}},                                                // prefetcht0 [rax]
    {BYTES("\x48\x8d\x04\x08"), 0, {0}},                                            // lea rax, [rax+rcx]
    {BYTES("\x48\x01\x08"), 1, {8, ACCESS_MODIFY, SHAPE_PLAIN, 0}},                 // add [rax], rcx
    {BYTES("\xdb\x38"), 1, {10, ACCESS_WRITE, SHAPE_PLAIN, 0}},                     // fstp tword [rax]
    {BYTES("\xc4\xe2\x7d\x2e\x08"), 1, {32, ACCESS_WRITE, SHAPE_MASKED, 0}},        // vmaskmovps [rax], ymm0, ymm1
    {BYTES("\x62\xf1\x7c\x48\x10\x00"), 1, {64, ACCESS_READ, SHAPE_PLAIN, 2}},      // vmovups zmm0, [rax]
    {BYTES("\x62\xf1\x7c\x49\x10\x00"), 1, {64, ACCESS_READ, SHAPE_MASKED, 2}},     // vmovups zmm0{k1}, [rax]
    {BYTES("\x62\xf1\xfd\x58\x58\x00"), 1, {8, ACCESS_READ, SHAPE_PLAIN, 3}},       // vaddpd zmm0, zmm0, [rax]{1to8}
    {BYTES("\x62\xf2\x7d\x49\xa2\x04\x88"), 1, {4, ACCESS_WRITE, SHAPE_GATHER, 0}}, // vscatterdps
    {BYTES("\xf3\x48\xa5"), 2, {8, ACCESS_READ, SHAPE_REPEATED, 1}},                // rep movsq
    {BYTES("\x48\x0f\xa3\x08"), 1, {8, ACCESS_READ, SHAPE_IRREGULAR, 0}},           // bt [rax], rcx
};

START_TEST(accesses_have_their_true_size_and_shape)
{
    struct instruction instruction = decode(accesses[_i].bytes, accesses[_i].size);
    ck_assert_uint_eq(instruction.access_count, accesses[_i].count);
    ck_assert_uint_eq(instruction.accesses[0].size, accesses[_i].first.size);
    ck_assert_uint_eq(instruction.accesses[0].kind, accesses[_i].first.kind);
    ck_assert_uint_eq(instruction.accesses[0].shape, accesses[_i].first.shape);
    ck_assert_uint_eq(instruction.accesses[0].operand, accesses[_i].first.operand);
}
END_TEST

START_TEST(only_flags_that_are_always_replaced_count_as_written)
{
    ck_assert_uint_eq(decode(BYTES("\x31\xc0")).flags_written, 0x8d5);                // xor eax, eax
    ck_assert_uint_eq(decode(BYTES("\xd3\xe0")).flags_written, 0);                    // shl eax, cl
    ck_assert_uint_eq(decode(BYTES("\xc1\xe0\x20")).flags_written, 0);                // shl eax, 32
    ck_assert_uint_eq(decode(BYTES("\x0f\xa3\xc8")).flags_written, ZYDIS_CPUFLAG_CF); // bt eax, ecx
    ck_assert_uint_eq(decode(BYTES("\x9c")).flags_read, 0x8d5);                       // pushf
}
END_TEST

START_TEST(changes_of_the_stack_pointer_are_told_apart)
{
    ck_assert_int_eq(decode(BYTES("\x48\x83\xc4\x80")).stack_change, -128);         // add rsp, -128
    ck_assert_int_eq(decode(BYTES("\xc2\x10\x00")).stack_change, 24);               // ret 16
    ck_assert_int_eq(decode(BYTES("\x48\x89\xec")).stack_effect, STACK_COMPUTED);   // mov rsp, rbp
    ck_assert_int_eq(decode(BYTES("\x48\x8b\x66\x08")).stack_effect, STACK_LOADED); // mov rsp, [rsi+8]
}
END_TEST

START_TEST(cut_bytes_differ_from_invalid_ones)
{
    struct instruction instruction;
    ck_assert_int_eq(decode_instruction(0, (const uint8_t *)"\x48\x8b", 2, &instruction), DECODE_TRUNCATED);
    ck_assert_int_eq(decode_instruction(0, (const uint8_t *)"\x06\x90", 2, &instruction), DECODE_INVALID);
}
END_TEST

static const struct {
    const char *bytes;
    size_t size;
    uint32_t component;
} needs[] = {
    {BYTES("\x0f\x58\xc1"), 0},                        // addps xmm0, xmm1
    {BYTES("\xc4\xe2\x70\xf2\xc2"), 0},                // andn eax, ecx, edx
    {BYTES("\xc5\xf0\x58\xc2"), 1U << AVX},            // vaddps xmm0, xmm1, xmm2
    {BYTES("\xc5\xfc\x10\x00"), 1U << AVX},            // vmovups ymm0, [rax]
    {BYTES("\xc5\xf8\x93\xc1"), 1U << OPMASK},         // kmovw eax, k1
    {BYTES("\x62\xf1\x7c\x48\x10\x00"), 1U << OPMASK}, // vmovups zmm0, [rax]
};

START_TEST(an_instruction_is_absent_only_without_its_registers)
{
    struct instruction instruction;
    decode_limit_to(needs[_i].component == 1U << OPMASK ? 1U << AVX : 0);
    enum decode_result without = decode_instruction(0, (const uint8_t *)needs[_i].bytes, needs[_i].size, &instruction);
    ck_assert_int_eq(without, needs[_i].component ? DECODE_ABSENT : DECODE_OK);
    decode_limit_to(needs[_i].component | 1U << AVX);
    decode(needs[_i].bytes, needs[_i].size);
    decode_limit_to(UINT32_MAX);
}
END_TEST

// Bytes that end with the instruction are always decoded afresh.
START_TEST(a_remembered_form_decodes_as_a_fresh_one)
{
    static const char *const openings[] = {"", "\x48", "\x66", "\x0f", "\xf3\x41\x0f", "\x66\x0f\x3a", "\x64\x4c"};
    uint64_t seed = _i;
    unsigned compared = 0;
    for (int round = 0; round < 1500; round++) {
        const char *opening = openings[_i % COUNT_OF(openings)];
        uint8_t bytes[ARCH_MAX_INSTRUCTION_LENGTH];
        // Each pass keeps more of the last one's bytes, so that forms come again with other numbers.
        for (size_t kept = 0; kept < 8; kept++) {
            for (size_t i = kept; i < sizeof bytes; i++)
                bytes[i] = i < strlen(opening) ? (uint8_t)opening[i] : test_random(&seed);
            struct instruction remembered = {0}, fresh = {0};
            if (decode_instruction(0x1000, bytes, sizeof bytes, &remembered) != DECODE_OK)
                continue;
            decode_instruction(0x1000, bytes, remembered.length, &fresh);
            // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): both began as zeros
            if (memcmp(&remembered, &fresh, sizeof fresh) != 0)
                ck_abort_msg("round %d: %s differs", round, ZydisMnemonicGetString(fresh.arch.decoded.mnemonic));
            compared++;
        }
    }
    ck_assert_uint_gt(compared, 500);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("decode");
    TCase *cases = tcase_create("decode");
    tcase_add_loop_test(cases, accesses_have_their_true_size_and_shape, 0, COUNT_OF(accesses));
    tcase_add_test(cases, only_flags_that_are_always_replaced_count_as_written);
    tcase_add_test(cases, changes_of_the_stack_pointer_are_told_apart);
    tcase_add_test(cases, cut_bytes_differ_from_invalid_ones);
    tcase_add_loop_test(cases, an_instruction_is_absent_only_without_its_registers, 0, COUNT_OF(needs));
    tcase_add_loop_test(cases, a_remembered_form_decodes_as_a_fresh_one, 0, 28);
    suite_add_tcase(suite, cases);
    return suite;
}
