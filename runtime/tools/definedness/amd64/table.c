// Which rule each amd64 mnemonic follows. See table.h.
#include "runtime/tools/definedness/amd64/table.h"

// Each of these makes rows from a name, a lane size and the rest of a row.
#define ONE(name, size, ...) [ZYDIS_MNEMONIC_##name] = {.lane = (size), __VA_ARGS__}
#define AVX(name, ...) ONE(V##name, __VA_ARGS__)
#define BOTH(name, ...) ONE(name, __VA_ARGS__), AVX(name, __VA_ARGS__)

// Each of these adds the suffixes that say a lane's size.
#define BW(rows, stem, ...) rows(stem##B, 1, __VA_ARGS__), rows(stem##W, 2, __VA_ARGS__)
#define DQ(rows, stem, ...) rows(stem##D, 4, __VA_ARGS__), rows(stem##Q, 8, __VA_ARGS__)
#define BWD(rows, stem, ...) BW(rows, stem, __VA_ARGS__), rows(stem##D, 4, __VA_ARGS__)
#define WDQ(rows, stem, ...) rows(stem##W, 2, __VA_ARGS__), DQ(rows, stem, __VA_ARGS__)
#define BWDQ(rows, stem, ...) BW(rows, stem, __VA_ARGS__), DQ(rows, stem, __VA_ARGS__)
#define PS_PD(rows, stem, ...) rows(stem##PS, 4, __VA_ARGS__), rows(stem##PD, 8, __VA_ARGS__)
#define SS_SD(rows, stem, ...) rows(stem##SS, 4, __VA_ARGS__), rows(stem##SD, 8, __VA_ARGS__)
#define BY_HALVES(rows, stem, ...) rows(stem##32X4, 16, __VA_ARGS__), rows(stem##64X2, 16, __VA_ARGS__)
#define BLOCKS(stem, ...)                                                                                              \
    AVX(stem##128, 16, __VA_ARGS__), BY_HALVES(AVX, stem, __VA_ARGS__), AVX(stem##32X8, 32, __VA_ARGS__),              \
        AVX(stem##64X4, 32, __VA_ARGS__)

// The rest of a row.
#define PLAIN(function, ...) .form = FORM_PLAIN, .rule = (function), __VA_ARGS__
#define PACKED(count, function, ...) .form = FORM_VECTOR, .sources = (count), .rule = (function), __VA_ARGS__
#define SCALAR(count, function, ...) .form = FORM_SCALAR, .sources = (count), .rule = (function), __VA_ARGS__
#define LANES(count, operation, ...) PACKED(count, rule_lanes, .variant = (operation), __VA_ARGS__)
#define ANY(count, ...) PACKED(count, rule_lanes_any, __VA_ARGS__)
#define SHUFFLE(count, function, ...) PACKED(count, rule_rearrange, .pick = (function), __VA_ARGS__)
#define IDIOM .traits = SAME_IS_CONSTANT

// Families.
#define ROW(name, ...) ONE(name, 0, __VA_ARGS__)
#define NO_EFFECT(name) ROW(name, .form = FORM_NO_EFFECT)
#define INTEGER(name, function, parameter, ...) ROW(name, PLAIN(function, .variant = (parameter), __VA_ARGS__))
#define CONDITION(suffix, condition)                                                                                   \
    ROW(J##suffix, .form = FORM_BRANCH, .variant = (condition)), INTEGER(SET##suffix, rule_set, condition),            \
        INTEGER(CMOV##suffix, rule_select, condition)
#define CONDITIONS(suffix, condition) CONDITION(suffix, condition), CONDITION(N##suffix, (condition) + 1)
#define MOVE(rows, name, size) rows(name, size, PACKED(1, rule_copy))
#define BITWISE(name, operation, ...)                                                                                  \
    BOTH(P##name, 8, PACKED(2, rule_bitwise, .variant = (operation), __VA_ARGS__)),                                    \
        DQ(AVX, P##name, PACKED(2, rule_bitwise, .variant = (operation), __VA_ARGS__)),                                \
        PS_PD(BOTH, name, PACKED(2, rule_bitwise, .variant = (operation), __VA_ARGS__)),                               \
        BWDQ(ONE, K##name, PLAIN(rule_bitwise, .variant = (operation), __VA_ARGS__))
#define FLOATS(rows, stem, count) PS_PD(rows, stem, ANY(count)), SS_SD(rows, stem, SCALAR(count, rule_any))
#define HALVES(stem, count) AVX(stem##PH, 2, ANY(count)), AVX(stem##SH, 2, SCALAR(count, rule_any))
#define ALL_FLOATS(rows, stem, count) FLOATS(rows, stem, count), HALVES(stem, count)
#define FUSED(stem)                                                                                                    \
    FLOATS(AVX, stem, 3), ALL_FLOATS(AVX, stem##132, 3), ALL_FLOATS(AVX, stem##213, 3), ALL_FLOATS(AVX, stem##231, 3)
#define ALTERNATING_IN(stem) PS_PD(AVX, stem, ANY(3)), AVX(stem##PH, 2, ANY(3))
#define ALTERNATING(stem)                                                                                              \
    PS_PD(AVX, stem, ANY(3)), ALTERNATING_IN(stem##132), ALTERNATING_IN(stem##213), ALTERNATING_IN(stem##231)
#define CONVERT(rows, name) rows(CVT##name, 0, ANY(1, .traits = CONVERTS))
#define TO_INTEGERS(rows, name) CONVERT(rows, name), CONVERT(rows, T##name)
#define CONVERT_ONE(rows, name) rows(CVT##name, 0, SCALAR(1, rule_any, .traits = CONVERTS))
#define TO_INTEGER(rows, name) CONVERT_ONE(rows, name), CONVERT_ONE(rows, T##name)
#define RESIZE(rows, name, function, how) rows(name, 0, PACKED(1, function, .variant = (how), .traits = CONVERTS))
#define RESIZES(wide, narrow)                                                                                          \
    RESIZE(BOTH, PMOVZX##narrow##wide, rule_widen, false), RESIZE(BOTH, PMOVSX##narrow##wide, rule_widen, true),       \
        RESIZE(AVX, PMOV##wide##narrow, rule_narrow, NARROW_TRUNCATE),                                                 \
        RESIZE(AVX, PMOVS##wide##narrow, rule_narrow, NARROW_SIGNED),                                                  \
        RESIZE(AVX, PMOVUS##wide##narrow, rule_narrow, NARROW_UNSIGNED)
#define PACK(name, size, how) BOTH(name, size, PACKED(2, rule_narrow, .variant = (how)))
#define HORIZONTAL(name, size) PACK(name, size, NARROW_COMBINE_HALVES)
#define EXTREME(stem, operation) BWD(BOTH, stem, LANES(2, operation)), AVX(stem##Q, 8, LANES(2, operation))
#define COMPARE(relations, ...) PACKED(2, rule_compare, .variant = (relations), __VA_ARGS__)
#define BY_PREDICATE(kind) .variant = (kind), .traits = IMMEDIATE_IS_PREDICATE
#define PERMUTE(count, how, ...) PACKED(count, rule_permute, .variant = (how), __VA_ARGS__)
#define UNPACK(suffix, size)                                                                                           \
    BOTH(PUNPCKL##suffix, size, SHUFFLE(2, pick_low_halves)),                                                          \
        BOTH(PUNPCKH##suffix, size, SHUFFLE(2, pick_high_halves, .traits = READS_ALL))
#define GATHERS(index, index_size)                                                                                     \
    PS_PD(AVX, GATHER##index, .form = FORM_GATHER, .variant = (index_size)),                                           \
        DQ(AVX, PGATHER##index, .form = FORM_GATHER, .variant = (index_size)),                                         \
        PS_PD(AVX, SCATTER##index, .form = FORM_GATHER, .variant = (index_size)),                                      \
        DQ(AVX, PSCATTER##index, .form = FORM_GATHER, .variant = (index_size))
#define X87(name, function, effects) ROW(name, .form = FORM_X87, .rule = (function), .traits = (effects))
#define X87_ARITHMETIC(name) X87(F##name, rule_any, 0), X87(FI##name, rule_any, 0), X87(F##name##P, rule_any, X87_POPS)
#define X87_SELECT(suffix, condition)                                                                                  \
    ROW(FCMOV##suffix, .form = FORM_X87, .rule = rule_select, .variant = (condition)),                                 \
        ROW(FCMOVN##suffix, .form = FORM_X87, .rule = rule_select, .variant = (condition) + 1)
#define SAVED_STATE(name, kind)                                                                                        \
    ROW(name, .form = FORM_SAVED_STATE, .variant = (kind)), ROW(name##64, .form = FORM_SAVED_STATE, .variant = (kind))

// clang-format off
const struct row rule_table[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
    // ---- Control. The tool's callbacks define what a system call returns.
    NO_EFFECT(NOP), NO_EFFECT(SYSCALL), NO_EFFECT(RDSSPD), NO_EFFECT(RDSSPQ), NO_EFFECT(FWAIT), NO_EFFECT(FFREE),
    NO_EFFECT(PREFETCH), NO_EFFECT(PREFETCHW), NO_EFFECT(PREFETCHNTA),
    NO_EFFECT(PREFETCHT0), NO_EFFECT(PREFETCHT1), NO_EFFECT(PREFETCHT2),
    ROW(CPUID, .form = FORM_DEFINES), ROW(XBEGIN, .form = FORM_DEFINES), ROW(ENTER, .form = FORM_ENTER),
    ROW(JMP, .form = FORM_TRANSFER), ROW(CALL, .form = FORM_TRANSFER), ROW(RET, .form = FORM_TRANSFER),
    CONDITIONS(O, IF_OVERFLOW), CONDITIONS(B, IF_BELOW), CONDITIONS(Z, IF_EQUAL), CONDITIONS(BE, IF_BELOW_OR_EQUAL),
    CONDITIONS(S, IF_SIGN), CONDITIONS(P, IF_PARITY), CONDITIONS(L, IF_LESS), CONDITIONS(LE, IF_LESS_OR_EQUAL),
    INTEGER(JRCXZ, rule_count_down, 0), INTEGER(JECXZ, rule_count_down, 0),
    INTEGER(LOOP, rule_count_down, 1), INTEGER(LOOPE, rule_count_down, 1), INTEGER(LOOPNE, rule_count_down, 1),

    // ---- Integer moves. The string forms of MOVSD and CMPSD take the rows of MOVSQ and CMPSQ.
    INTEGER(MOV, rule_copy, 0), INTEGER(MOVZX, rule_copy, 0), INTEGER(MOVNTI, rule_copy, 0),
    INTEGER(MOVDIRI, rule_copy, 0), INTEGER(MOVDIR64B, rule_copy, 0), INTEGER(XLAT, rule_copy, 0),
    INTEGER(PUSH, rule_copy, 0), INTEGER(POP, rule_copy, 0), INTEGER(LEAVE, rule_copy, 0),
    INTEGER(MOVSB, rule_copy, 0), INTEGER(MOVSW, rule_copy, 0), INTEGER(MOVSQ, rule_copy, 0),
    BWDQ(ONE, STOS, PLAIN(rule_copy)), BWDQ(ONE, LODS, PLAIN(rule_copy)),
    INTEGER(MOVSX, rule_sign_extend, 0), INTEGER(MOVSXD, rule_sign_extend, 0),
    INTEGER(CBW, rule_sign_extend, 0), INTEGER(CWDE, rule_sign_extend, 0), INTEGER(CDQE, rule_sign_extend, 0),
    INTEGER(CWD, rule_sign_fill, 0), INTEGER(CDQ, rule_sign_fill, 0), INTEGER(CQO, rule_sign_fill, 0),
    INTEGER(BSWAP, rule_swap_bytes, 0), INTEGER(MOVBE, rule_swap_bytes, 0), INTEGER(XCHG, rule_exchange, 0),
    INTEGER(XADD, rule_exchange_add, 0, .traits = SWAPS_OUTPUTS),
    INTEGER(CMPXCHG, rule_compare_exchange, 0, .traits = SWAPS_OUTPUTS),
    INTEGER(CMPXCHG8B, rule_compare_exchange_pair, 0), INTEGER(CMPXCHG16B, rule_compare_exchange_pair, 0),
    INTEGER(LAHF, rule_flags_to_bits, 0), INTEGER(PUSHF, rule_flags_to_bits, 0), INTEGER(PUSHFQ, rule_flags_to_bits, 0),
    INTEGER(SAHF, rule_bits_to_flags, 0), INTEGER(POPF, rule_bits_to_flags, 0), INTEGER(POPFQ, rule_bits_to_flags, 0),

    // ---- Integer arithmetic. A lone operand gets a constant beside it: 1, or 0 if the two are swapped.
    ROW(LEA, .form = FORM_ADDRESS),
    INTEGER(ADD, rule_add, 0), INTEGER(INC, rule_add, 0), INTEGER(ADC, rule_add, ADD_WITH_CARRY),
    INTEGER(ADCX, rule_add, ADD_WITH_CARRY), INTEGER(ADOX, rule_add, ADD_WITH_CARRY | ADD_THROUGH_OVERFLOW),
    INTEGER(SUB, rule_add, ADD_SUBTRACTS, IDIOM), INTEGER(CMP, rule_add, ADD_SUBTRACTS, IDIOM),
    INTEGER(SBB, rule_add, ADD_SUBTRACTS | ADD_WITH_CARRY, IDIOM),
    INTEGER(DEC, rule_add, ADD_SUBTRACTS), INTEGER(NEG, rule_add, ADD_SUBTRACTS, .traits = SWAPS_INPUTS),
    INTEGER(CMPSB, rule_add, ADD_SUBTRACTS), INTEGER(CMPSW, rule_add, ADD_SUBTRACTS),
    INTEGER(CMPSQ, rule_add, ADD_SUBTRACTS), BWDQ(ONE, SCAS, PLAIN(rule_add, .variant = ADD_SUBTRACTS)),
    INTEGER(MUL, rule_multiply, false), INTEGER(IMUL, rule_multiply, true),
    INTEGER(MULX, rule_multiply, false, .traits = SWAPS_OUTPUTS),

    // ---- Bits.
    INTEGER(AND, rule_bitwise, BITWISE_AND), INTEGER(TEST, rule_bitwise, BITWISE_AND),
    INTEGER(OR, rule_bitwise, BITWISE_OR), INTEGER(XOR, rule_bitwise, BITWISE_XOR, IDIOM),
    INTEGER(ANDN, rule_bitwise, BITWISE_AND_NOT, IDIOM), INTEGER(NOT, rule_copy, COPY_INVERTS),
    INTEGER(SHL, rule_shift, SHIFT_LEFT), INTEGER(SHLX, rule_shift, SHIFT_LEFT),
    INTEGER(SHR, rule_shift, SHIFT_RIGHT), INTEGER(SHRX, rule_shift, SHIFT_RIGHT),
    INTEGER(SAR, rule_shift, SHIFT_RIGHT_SIGNED), INTEGER(SARX, rule_shift, SHIFT_RIGHT_SIGNED),
    INTEGER(ROL, rule_shift, ROTATE_LEFT), INTEGER(ROR, rule_shift, ROTATE_RIGHT),
    INTEGER(RORX, rule_shift, ROTATE_RIGHT),
    INTEGER(RCL, rule_shift, ROTATE_LEFT_WITH_CARRY), INTEGER(RCR, rule_shift, ROTATE_RIGHT_WITH_CARRY),
    INTEGER(SHLD, rule_shift, SHIFT_LEFT_DOUBLE), INTEGER(SHRD, rule_shift, SHIFT_RIGHT_DOUBLE),
    INTEGER(POPCNT, rule_count_bits, COUNT_ONES),
    INTEGER(TZCNT, rule_count_bits, COUNT_TRAILING_ZEROS), INTEGER(LZCNT, rule_count_bits, COUNT_LEADING_ZEROS),
    INTEGER(BSF, rule_count_bits, FIND_LOWEST_ONE), INTEGER(BSR, rule_count_bits, FIND_HIGHEST_ONE),
    INTEGER(BT, rule_test_bit, BIT_KEPT), INTEGER(BTC, rule_test_bit, BIT_KEPT),
    INTEGER(BTS, rule_test_bit, BIT_FORCED), INTEGER(BTR, rule_test_bit, BIT_FORCED),
    INTEGER(BEXTR, rule_bit_field, FIELD_EXTRACT), INTEGER(BZHI, rule_bit_field, FIELD_KEEP_LOW),
    INTEGER(PDEP, rule_bit_field, FIELD_DEPOSIT), INTEGER(PEXT, rule_bit_field, FIELD_GATHER),
    INTEGER(BLSR, rule_lowest_one, LOWEST_ONE_CLEAR), INTEGER(BLSI, rule_lowest_one, LOWEST_ONE_ISOLATE),
    INTEGER(BLSMSK, rule_lowest_one, LOWEST_ONE_MASK),

    // ---- Vector and mask logic.
    BITWISE(AND, BITWISE_AND), BITWISE(OR, BITWISE_OR),
    BITWISE(XOR, BITWISE_XOR, IDIOM), BITWISE(ANDN, BITWISE_AND_NOT, IDIOM),
    DQ(AVX, PTERNLOG, PACKED(3, rule_ternary, .traits = IMMEDIATE_IS_VARIANT)),
    BOTH(PTEST, 8, PACKED(2, rule_test_vector, .variant = TEST_ALL_BITS)),
    PS_PD(AVX, TEST, PACKED(2, rule_test_vector, .variant = TEST_SIGN_BITS)),
    BWDQ(ONE, KMOV, PLAIN(rule_copy)), BWDQ(ONE, KNOT, PLAIN(rule_copy)), BWDQ(ONE, KADD, PLAIN(rule_add)),
    BWDQ(ONE, KXNOR, PLAIN(rule_bitwise, .variant = BITWISE_XOR, IDIOM)),
    BWDQ(ONE, KTEST, PLAIN(rule_test_vector, .variant = TEST_ALL_BITS)),
    BWDQ(ONE, KORTEST, PLAIN(rule_test_vector, .variant = TEST_UNION)),
    BWDQ(ONE, KSHIFTL, PLAIN(rule_lanes, .variant = LANE_SHIFT_LEFT)),
    BWDQ(ONE, KSHIFTR, PLAIN(rule_lanes, .variant = LANE_SHIFT_RIGHT)),
    ONE(KUNPCKBW, 1, SHUFFLE(2, pick_joined)), ONE(KUNPCKWD, 2, SHUFFLE(2, pick_joined)),
    ONE(KUNPCKDQ, 4, SHUFFLE(2, pick_joined)),
    BOTH(PMOVMSKB, 1, PACKED(1, rule_signs_to_mask)), PS_PD(BOTH, MOVMSK, PACKED(1, rule_signs_to_mask)),
    AVX(PMOVB2M, 1, PACKED(1, rule_signs_to_mask)), AVX(PMOVW2M, 2, PACKED(1, rule_signs_to_mask)),
    AVX(PMOVD2M, 4, PACKED(1, rule_signs_to_mask)), AVX(PMOVQ2M, 8, PACKED(1, rule_signs_to_mask)),
    BWDQ(AVX, PMOVM2, ANY(1, .variant = LANES_OF_MASK)),

    // ---- Vector moves. A lane size here is all that moves.
    MOVE(BOTH, MOVAPS, 0), MOVE(BOTH, MOVAPD, 0), MOVE(BOTH, MOVUPS, 0), MOVE(BOTH, MOVUPD, 0),
    MOVE(BOTH, MOVDQA, 0), MOVE(AVX, MOVDQA32, 0), MOVE(AVX, MOVDQA64, 0), MOVE(BOTH, LDDQU, 0),
    MOVE(BOTH, MOVDQU, 0), MOVE(AVX, MOVDQU8, 0), MOVE(AVX, MOVDQU16, 0), MOVE(AVX, MOVDQU32, 0),
    MOVE(AVX, MOVDQU64, 0), MOVE(BOTH, MOVNTPS, 0), MOVE(BOTH, MOVNTPD, 0), MOVE(BOTH, MOVNTDQ, 0),
    MOVE(BOTH, MOVNTDQA, 0), MOVE(ONE, MOVNTQ, 8), MOVE(ONE, MOVQ2DQ, 8), MOVE(ONE, MOVDQ2Q, 8),
    MOVE(AVX, MOVW, 2), MOVE(BOTH, MOVD, 4), MOVE(BOTH, MOVQ, 8),
    SS_SD(BOTH, MOV, SCALAR(1, rule_copy)), SS_SD(ONE, MOVNT, SCALAR(1, rule_copy)), AVX(MOVSH, 2, SCALAR(1, rule_copy)),
    BOTH(MOVLPS, 8, SCALAR(1, rule_copy)), BOTH(MOVLPD, 8, SCALAR(1, rule_copy)),
    PS_PD(AVX, MASKMOV, .form = FORM_SIGN_MASKED), DQ(AVX, PMASKMOV, .form = FORM_SIGN_MASKED),
    BOTH(MASKMOVDQU, 1, .form = FORM_SIGN_MASKED), ONE(MASKMOVQ, 1, .form = FORM_SIGN_MASKED),
    GATHERS(D, 4), GATHERS(Q, 8),
    PS_PD(AVX, COMPRESS, PACKED(1, rule_compress)), BWDQ(AVX, PCOMPRESS, PACKED(1, rule_compress)),
    PS_PD(AVX, EXPAND, PACKED(1, rule_expand)), BWDQ(AVX, PEXPAND, PACKED(1, rule_expand)),
    ROW(VZEROUPPER, .form = FORM_ZERO_VECTORS), ROW(VZEROALL, .form = FORM_ZERO_VECTORS, .variant = true),

    // ---- Fixed shuffles.
    UNPACK(BW, 1), UNPACK(WD, 2), UNPACK(DQ, 4), UNPACK(QDQ, 8),
    PS_PD(BOTH, UNPCKL, SHUFFLE(2, pick_low_halves)),
    PS_PD(BOTH, UNPCKH, SHUFFLE(2, pick_high_halves, .traits = READS_ALL)),
    BOTH(MOVLHPS, 8, SHUFFLE(2, pick_low_halves)),
    BOTH(MOVHLPS, 8, SHUFFLE(2, pick_high_to_low, .traits = READS_ALL)),
    BOTH(MOVHPS, 8, SHUFFLE(2, pick_high_move, .traits = READS_ALL)),
    BOTH(MOVHPD, 8, SHUFFLE(2, pick_high_move, .traits = READS_ALL)),
    BOTH(MOVDDUP, 8, SHUFFLE(1, pick_even)), BOTH(MOVSLDUP, 4, SHUFFLE(1, pick_even)),
    BOTH(MOVSHDUP, 4, SHUFFLE(1, pick_odd)),
    BOTH(PSHUFD, 4, SHUFFLE(1, pick_among_four)), ONE(PSHUFW, 2, SHUFFLE(1, pick_among_four)),
    BOTH(PSHUFLW, 2, SHUFFLE(1, pick_among_low_four)), BOTH(PSHUFHW, 2, SHUFFLE(1, pick_among_high_four)),
    BOTH(SHUFPS, 4, SHUFFLE(2, pick_among_four)), BOTH(SHUFPD, 8, SHUFFLE(2, pick_among_two)),
    BY_HALVES(AVX, SHUFF, SHUFFLE(2, pick_blocks)), BY_HALVES(AVX, SHUFI, SHUFFLE(2, pick_blocks)),
    AVX(PERM2F128, 16, SHUFFLE(2, pick_blocks_or_zero)), AVX(PERM2I128, 16, SHUFFLE(2, pick_blocks_or_zero)),
    PS_PD(BOTH, BLEND, SHUFFLE(2, pick_blended)), BOTH(PBLENDW, 2, SHUFFLE(2, pick_blended)),
    AVX(PBLENDD, 4, SHUFFLE(2, pick_blended)),
    BOTH(PALIGNR, 1, SHUFFLE(2, pick_aligned_in_groups)), DQ(AVX, ALIGN, SHUFFLE(2, pick_aligned)),
    BOTH(PSLLDQ, 1, SHUFFLE(1, pick_shifted_left)), BOTH(PSRLDQ, 1, SHUFFLE(1, pick_shifted_right)),
    BWDQ(BOTH, PINSR, SHUFFLE(2, pick_inserted)), BOTH(INSERTPS, 4, SHUFFLE(2, pick_inserted_or_zero)),
    BLOCKS(INSERTF, SHUFFLE(2, pick_inserted)), BLOCKS(INSERTI, SHUFFLE(2, pick_inserted)),
    BWDQ(BOTH, PEXTR, SHUFFLE(1, pick_extracted)), BOTH(EXTRACTPS, 4, SHUFFLE(1, pick_extracted)),
    BLOCKS(EXTRACTF, SHUFFLE(1, pick_extracted, .traits = READS_ALL)),
    BLOCKS(EXTRACTI, SHUFFLE(1, pick_extracted, .traits = READS_ALL)),
    BWDQ(AVX, PBROADCAST, SHUFFLE(1, pick_first)), SS_SD(AVX, BROADCAST, SHUFFLE(1, pick_first)),
    BLOCKS(BROADCASTF, SHUFFLE(1, pick_first)), BLOCKS(BROADCASTI, SHUFFLE(1, pick_first)),
    AVX(BROADCASTF32X2, 8, SHUFFLE(1, pick_first)), AVX(BROADCASTI32X2, 8, SHUFFLE(1, pick_first)),

    // ---- Shuffles by value.
    BOTH(PSHUFB, 1, PERMUTE(2, PERMUTE_IN_GROUPS | PERMUTE_SIGN_ZEROES, .traits = SWAPS_INPUTS)),
    AVX(PERMILPS, 4, PERMUTE(2, PERMUTE_IN_GROUPS, .traits = SWAPS_INPUTS, .pick = pick_among_four)),
    AVX(PERMILPD, 8, PERMUTE(2, PERMUTE_IN_GROUPS | PERMUTE_FROM_BIT_1, .traits = SWAPS_INPUTS, .pick = pick_among_two)),
    BWDQ(AVX, PERM, PERMUTE(2, 0, .pick = pick_among_four)), PS_PD(AVX, PERM, PERMUTE(2, 0, .pick = pick_among_four)),
    BWDQ(AVX, PERMI2, PERMUTE(3, 0)), PS_PD(AVX, PERMI2, PERMUTE(3, 0)),
    BWDQ(AVX, PERMT2, PERMUTE(3, 0, .traits = SWAPS_INPUTS)), PS_PD(AVX, PERMT2, PERMUTE(3, 0, .traits = SWAPS_INPUTS)),
    PS_PD(BOTH, BLENDV, PACKED(3, rule_blend)), BOTH(PBLENDVB, 1, PACKED(3, rule_blend)),
    PS_PD(AVX, BLENDM, PACKED(1, rule_copy, .traits = MASK_BLENDS)),
    BWDQ(AVX, PBLENDM, PACKED(1, rule_copy, .traits = MASK_BLENDS)),

    // ---- Integer lanes.
    RESIZES(W, B), RESIZES(D, B), RESIZES(Q, B), RESIZES(D, W), RESIZES(Q, W), RESIZES(Q, D),
    PACK(PACKSSWB, 1, NARROW_SIGNED), PACK(PACKUSWB, 1, NARROW_SIGNED_TO_UNSIGNED),
    PACK(PACKSSDW, 2, NARROW_SIGNED), PACK(PACKUSDW, 2, NARROW_SIGNED_TO_UNSIGNED),
    HORIZONTAL(PHADDW, 2), HORIZONTAL(PHADDSW, 2), HORIZONTAL(PHADDD, 4),
    HORIZONTAL(PHSUBW, 2), HORIZONTAL(PHSUBSW, 2), HORIZONTAL(PHSUBD, 4),
    BWDQ(BOTH, PADD, LANES(2, LANE_ADD)), BWDQ(BOTH, PSUB, LANES(2, LANE_SUBTRACT, IDIOM)),
    BW(BOTH, PADDS, ANY(2)), BW(BOTH, PADDUS, ANY(2)), BW(BOTH, PSUBS, ANY(2, IDIOM)), BW(BOTH, PSUBUS, ANY(2, IDIOM)),
    BW(BOTH, PAVG, ANY(2)), BWD(BOTH, PSIGN, ANY(2)), BWD(BOTH, PABS, ANY(1)), AVX(PABSQ, 8, ANY(1)),
    BOTH(PMULLW, 2, LANES(2, LANE_MULTIPLY)), BOTH(PMULLD, 4, LANES(2, LANE_MULTIPLY)),
    AVX(PMULLQ, 8, LANES(2, LANE_MULTIPLY)),
    BOTH(PMULHW, 2, ANY(2)), BOTH(PMULHUW, 2, ANY(2)), BOTH(PMULHRSW, 2, ANY(2)),
    BOTH(PMULDQ, 8, LANES(2, LANE_MULTIPLY_HALVES)), BOTH(PMULUDQ, 8, LANES(2, LANE_MULTIPLY_HALVES)),
    BOTH(PMADDWD, 4, LANES(2, LANE_DOT_HALVES)), BOTH(PMADDUBSW, 2, LANES(2, LANE_DOT_HALVES)),
    BOTH(PSADBW, 8, LANES(2, LANE_SUM_DIFFERENCES, IDIOM)), BOTH(MPSADBW, 16, ANY(2)), AVX(DBPSADBW, 16, ANY(2)),
    AVX(PDPBUSD, 4, ANY(3)), AVX(PDPBUSDS, 4, ANY(3)), AVX(PDPWSSD, 4, ANY(3)), AVX(PDPWSSDS, 4, ANY(3)),
    AVX(PMADD52LUQ, 8, ANY(3)), AVX(PMADD52HUQ, 8, ANY(3)), AVX(PMULTISHIFTQB, 8, ANY(2)),
    EXTREME(PMINU, LANE_MINIMUM), EXTREME(PMAXU, LANE_MAXIMUM),
    EXTREME(PMINS, LANE_MINIMUM_SIGNED), EXTREME(PMAXS, LANE_MAXIMUM_SIGNED),
    WDQ(BOTH, PSLL, LANES(2, LANE_SHIFT_LEFT | LANE_ONE_COUNT)), WDQ(AVX, PSLLV, LANES(2, LANE_SHIFT_LEFT)),
    WDQ(BOTH, PSRL, LANES(2, LANE_SHIFT_RIGHT | LANE_ONE_COUNT)), WDQ(AVX, PSRLV, LANES(2, LANE_SHIFT_RIGHT)),
    WDQ(AVX, PSRA, LANES(2, LANE_SHIFT_RIGHT_SIGNED | LANE_ONE_COUNT)),
    ONE(PSRAW, 2, LANES(2, LANE_SHIFT_RIGHT_SIGNED | LANE_ONE_COUNT)),
    ONE(PSRAD, 4, LANES(2, LANE_SHIFT_RIGHT_SIGNED | LANE_ONE_COUNT)),
    WDQ(AVX, PSRAV, LANES(2, LANE_SHIFT_RIGHT_SIGNED)),
    DQ(AVX, PROL, LANES(2, LANE_ROTATE_LEFT | LANE_ONE_COUNT)), DQ(AVX, PROLV, LANES(2, LANE_ROTATE_LEFT)),
    DQ(AVX, PROR, LANES(2, LANE_ROTATE_RIGHT | LANE_ONE_COUNT)), DQ(AVX, PRORV, LANES(2, LANE_ROTATE_RIGHT)),
    WDQ(AVX, PSHLD, ANY(2)), WDQ(AVX, PSHRD, ANY(2)), WDQ(AVX, PSHLDV, ANY(3)), WDQ(AVX, PSHRDV, ANY(3)),
    BWDQ(AVX, POPCNT, LANES(1, LANE_COUNT_ONES)), DQ(AVX, PLZCNT, LANES(1, LANE_LEADING_ZEROS)),
    BOTH(AESENC, 16, ANY(2)), BOTH(AESENCLAST, 16, ANY(2)), BOTH(AESDEC, 16, ANY(2)), BOTH(AESDECLAST, 16, ANY(2)),
    BOTH(GF2P8MULB, 1, ANY(2)), BOTH(GF2P8AFFINEQB, 8, ANY(2)), BOTH(GF2P8AFFINEINVQB, 8, ANY(2)),
    ROW(EXTRQ, PLAIN(rule_vector_field, .traits = READS_ALL)),
    ROW(INSERTQ, PLAIN(rule_vector_field, .variant = true, .traits = READS_ALL)),
    BOTH(PCLMULQDQ, 16, PACKED(2, rule_carryless_multiply, .traits = IMMEDIATE_IS_VARIANT)),

    // ---- Comparisons.
    BWDQ(BOTH, PCMPEQ, COMPARE(WHEN_EQUAL, IDIOM)), BWDQ(BOTH, PCMPGT, COMPARE(WHEN_GREATER | COMPARE_SIGNED, IDIOM)),
    BWDQ(AVX, PCMP, COMPARE(COMPARE_SIGNED, .traits = IMMEDIATE_IS_PREDICATE | SAME_IS_CONSTANT)),
    BWDQ(AVX, PCMPU, COMPARE(0, .traits = IMMEDIATE_IS_PREDICATE | SAME_IS_CONSTANT)),
    BWDQ(AVX, PTESTM, COMPARE(COMPARE_AND_WITH_ZERO | WHEN_GREATER)),
    BWDQ(AVX, PTESTNM, COMPARE(COMPARE_AND_WITH_ZERO | WHEN_EQUAL)),
    PS_PD(BOTH, CMP, PACKED(2, rule_compare, BY_PREDICATE(COMPARE_FLOATS))),
    SS_SD(BOTH, CMP, SCALAR(2, rule_compare, BY_PREDICATE(COMPARE_FLOATS))),
    AVX(CMPPH, 2, PACKED(2, rule_compare, BY_PREDICATE(COMPARE_FLOATS))),
    AVX(CMPSH, 2, SCALAR(2, rule_compare, BY_PREDICATE(COMPARE_FLOATS))),
    SS_SD(BOTH, COMI, SCALAR(2, rule_order_floats)), SS_SD(BOTH, UCOMI, SCALAR(2, rule_order_floats)),
    AVX(COMISH, 2, SCALAR(2, rule_order_floats)), AVX(UCOMISH, 2, SCALAR(2, rule_order_floats)),
    ALL_FLOATS(AVX, FPCLASS, 1), DQ(AVX, P2INTERSECT, PACKED(2, rule_any, .traits = WRITES_MASK_PAIR)),
    BOTH(PCMPISTRI, 0, PLAIN(rule_string_compare)), BOTH(PCMPISTRM, 0, PLAIN(rule_string_compare)),
    BOTH(PCMPESTRI, 0, PLAIN(rule_string_compare)), BOTH(PCMPESTRM, 0, PLAIN(rule_string_compare)),

    // ---- Floating-point lanes.
    ALL_FLOATS(BOTH, ADD, 2), ALL_FLOATS(BOTH, SUB, 2), ALL_FLOATS(BOTH, MUL, 2), ALL_FLOATS(BOTH, DIV, 2),
    ALL_FLOATS(BOTH, MIN, 2), ALL_FLOATS(BOTH, MAX, 2), ALL_FLOATS(BOTH, SQRT, 1), FLOATS(BOTH, ROUND, 1),
    BOTH(RCPPS, 4, ANY(1)), BOTH(RCPSS, 4, SCALAR(1, rule_any)), HALVES(RCP, 1),
    BOTH(RSQRTPS, 4, ANY(1)), BOTH(RSQRTSS, 4, SCALAR(1, rule_any)), HALVES(RSQRT, 1),
    FLOATS(AVX, RCP14, 1), FLOATS(AVX, RSQRT14, 1), FLOATS(AVX, RCP28, 1), FLOATS(AVX, RSQRT28, 1),
    ALL_FLOATS(AVX, GETEXP, 1), ALL_FLOATS(AVX, GETMANT, 1), ALL_FLOATS(AVX, RNDSCALE, 1), ALL_FLOATS(AVX, REDUCE, 1),
    ALL_FLOATS(AVX, SCALEF, 2), FLOATS(AVX, RANGE, 2), PS_PD(AVX, EXP2, ANY(1)), PS_PD(BOTH, ADDSUB, ANY(2)),
    PS_PD(AVX, FIXUPIMM, ANY(3)), SS_SD(AVX, FIXUPIMM, SCALAR(3, rule_any, .traits = FIRST_IS_DONOR)),
    FUSED(FMADD), FUSED(FMSUB), FUSED(FNMADD), FUSED(FNMSUB), ALTERNATING(FMADDSUB), ALTERNATING(FMSUBADD),
    AVX(DPBF16PS, 4, ANY(3)), AVX(FMULCPH, 4, ANY(2)), AVX(FCMULCPH, 4, ANY(2)),
    AVX(FMADDCPH, 4, ANY(3)), AVX(FCMADDCPH, 4, ANY(3)),
    HORIZONTAL(HADDPS, 4), HORIZONTAL(HADDPD, 8), HORIZONTAL(HSUBPS, 4), HORIZONTAL(HSUBPD, 8),
    PS_PD(BOTH, DP, PACKED(2, rule_dot_product, .traits = IMMEDIATE_IS_VARIANT)),

    // ---- Conversions.
    CONVERT(BOTH, PS2PD), CONVERT(BOTH, PD2PS), CONVERT(BOTH, DQ2PS), CONVERT(BOTH, DQ2PD),
    CONVERT(ONE, PI2PS), CONVERT(ONE, PI2PD), TO_INTEGERS(ONE, PS2PI), TO_INTEGERS(ONE, PD2PI),
    CONVERT(AVX, UDQ2PS), CONVERT(AVX, UDQ2PD), CONVERT(AVX, QQ2PS), CONVERT(AVX, QQ2PD),
    CONVERT(AVX, UQQ2PS), CONVERT(AVX, UQQ2PD), TO_INTEGERS(BOTH, PS2DQ), TO_INTEGERS(BOTH, PD2DQ),
    TO_INTEGERS(AVX, PS2UDQ), TO_INTEGERS(AVX, PD2UDQ), TO_INTEGERS(AVX, PS2QQ), TO_INTEGERS(AVX, PD2QQ),
    TO_INTEGERS(AVX, PS2UQQ), TO_INTEGERS(AVX, PD2UQQ),
    CONVERT(AVX, PH2PS), CONVERT(AVX, PS2PH), CONVERT(AVX, PH2PSX), CONVERT(AVX, PS2PHX), CONVERT(AVX, NEPS2BF16),
    CONVERT(AVX, PH2PD), CONVERT(AVX, PD2PH), CONVERT(AVX, W2PH), CONVERT(AVX, UW2PH),
    CONVERT(AVX, DQ2PH), CONVERT(AVX, UDQ2PH), CONVERT(AVX, QQ2PH), CONVERT(AVX, UQQ2PH),
    TO_INTEGERS(AVX, PH2W), TO_INTEGERS(AVX, PH2UW), TO_INTEGERS(AVX, PH2DQ), TO_INTEGERS(AVX, PH2UDQ),
    TO_INTEGERS(AVX, PH2QQ), TO_INTEGERS(AVX, PH2UQQ),
    CONVERT_ONE(BOTH, SS2SD), CONVERT_ONE(BOTH, SD2SS), CONVERT_ONE(BOTH, SI2SS), CONVERT_ONE(BOTH, SI2SD),
    CONVERT_ONE(AVX, USI2SS), CONVERT_ONE(AVX, USI2SD), TO_INTEGER(BOTH, SS2SI), TO_INTEGER(BOTH, SD2SI),
    TO_INTEGER(AVX, SS2USI), TO_INTEGER(AVX, SD2USI), TO_INTEGER(AVX, SH2SI), TO_INTEGER(AVX, SH2USI),
    CONVERT_ONE(AVX, SH2SS), CONVERT_ONE(AVX, SS2SH), CONVERT_ONE(AVX, SH2SD), CONVERT_ONE(AVX, SD2SH),
    CONVERT_ONE(AVX, SI2SH), CONVERT_ONE(AVX, USI2SH),

    // ---- The x87 stack. A copy between different sizes is a conversion.
    X87(FLD, rule_copy, X87_PUSHES), X87(FILD, rule_any, X87_PUSHES), X87(FBLD, rule_any, X87_PUSHES),
    X87(FLD1, rule_any, X87_PUSHES), X87(FLDZ, rule_any, X87_PUSHES), X87(FLDPI, rule_any, X87_PUSHES),
    X87(FLDL2E, rule_any, X87_PUSHES), X87(FLDL2T, rule_any, X87_PUSHES), X87(FLDLG2, rule_any, X87_PUSHES),
    X87(FLDLN2, rule_any, X87_PUSHES), X87(FDECSTP, rule_any, X87_PUSHES),
    X87(FST, rule_copy, 0), X87(FSTP, rule_copy, X87_POPS), X87(FSTPNCE, rule_copy, X87_POPS),
    X87(FIST, rule_any, 0), X87(FISTP, rule_any, X87_POPS), X87(FISTTP, rule_any, X87_POPS),
    X87(FBSTP, rule_any, X87_POPS), X87(FFREEP, rule_any, X87_POPS), X87(FINCSTP, rule_any, X87_POPS),
    X87(FXCH, rule_exchange, 0), X87(FCHS, rule_copy, 0), X87(FABS, rule_any, 0),
    X87_ARITHMETIC(ADD), X87_ARITHMETIC(MUL), X87_ARITHMETIC(SUB), X87_ARITHMETIC(SUBR),
    X87_ARITHMETIC(DIV), X87_ARITHMETIC(DIVR),
    X87(FSQRT, rule_any, 0), X87(FRNDINT, rule_any, 0), X87(FSCALE, rule_any, 0), X87(F2XM1, rule_any, 0),
    X87(FSIN, rule_any, X87_STATUS), X87(FCOS, rule_any, X87_STATUS), X87(FXTRACT, rule_any, X87_PUSHES),
    X87(FSINCOS, rule_any, X87_PUSHES | X87_STATUS), X87(FPTAN, rule_any, X87_PUSHES | X87_STATUS),
    X87(FPREM, rule_any, X87_STATUS), X87(FPREM1, rule_any, X87_STATUS),
    X87(FPATAN, rule_any, X87_POPS), X87(FYL2X, rule_any, X87_POPS), X87(FYL2XP1, rule_any, X87_POPS),
    X87(FCOMI, rule_any, 0), X87(FCOMIP, rule_any, X87_POPS), X87(FUCOMI, rule_any, 0), X87(FUCOMIP, rule_any, X87_POPS),
    X87(FCOM, rule_any, X87_STATUS), X87(FUCOM, rule_any, X87_STATUS), X87(FICOM, rule_any, X87_STATUS),
    X87(FCOMP, rule_any, X87_STATUS | X87_POPS), X87(FUCOMP, rule_any, X87_STATUS | X87_POPS),
    X87(FICOMP, rule_any, X87_STATUS | X87_POPS), X87(FTST, rule_any, X87_STATUS), X87(FXAM, rule_any, X87_STATUS),
    X87(FCOMPP, rule_any, X87_STATUS | X87_POPS_TWICE), X87(FUCOMPP, rule_any, X87_STATUS | X87_POPS_TWICE),
    X87(FNSTSW, rule_bitwise, X87_STATUS),
    X87_SELECT(B, IF_BELOW), X87_SELECT(E, IF_EQUAL), X87_SELECT(BE, IF_BELOW_OR_EQUAL), X87_SELECT(U, IF_PARITY),
    ROW(FNINIT, .form = FORM_X87_RESET), ROW(EMMS, .form = FORM_X87_RESET), ROW(FEMMS, .form = FORM_X87_RESET),

    // ---- Saved state, and tiles.
    ROW(TILELOADD, .form = FORM_TILE), ROW(TILELOADDT1, .form = FORM_TILE), ROW(TILESTORED, .form = FORM_TILE),
    ROW(FNSAVE, .form = FORM_SAVED_STATE, .variant = STATE_X87),
    ROW(FRSTOR, .form = FORM_SAVED_STATE, .variant = STATE_X87 | STATE_RESTORES),
    SAVED_STATE(FXSAVE, STATE_LEGACY), SAVED_STATE(FXRSTOR, STATE_LEGACY | STATE_RESTORES),
    SAVED_STATE(XSAVE, STATE_STANDARD), SAVED_STATE(XSAVEOPT, STATE_STANDARD), SAVED_STATE(XSAVEC, STATE_COMPACT),
    SAVED_STATE(XRSTOR, STATE_STANDARD | STATE_RESTORES),
};
// clang-format on
