// What is emitted for ppc64le, read back by the decoder. Most of these faults would pass unseen under QEMU, which keeps
// a reservation through anything, has no instruction cache, and runs a prefixed instruction wherever it lies.
#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/arch/ppc64le/emit_block.h"
#include "runtime/arch/ppc64le/signal_frame.h"
#include "runtime/core/layout.h"
#include "runtime/core/signals.h"
#include "runtime/core/tool.h"
#include "runtime/core/world.h"
#include "runtime/tools/memcheck/probes.h"
#include "tests/unit/unit.h"

// The words that the real assembler makes of `text`.
#define ASSEMBLE(text)                                                                                                 \
    ({                                                                                                                 \
        struct words words_;                                                                                           \
        __asm__(".pushsection .rodata; .machine push; .machine power10; .p2align 6; 8: " text "; 9: .machine pop;"     \
                ".popsection; addis %0,2,8b@toc@ha; addi %0,%0,8b@toc@l; li %1,9b-8b"                                  \
                : "=b"(words_.start), "=r"(words_.size));                                                              \
        words_;                                                                                                        \
    })

struct words {
    const uint8_t *start;
    size_t size;
};

enum { GUEST_CODE_SIZE = 1 << 20, WATCHED_SIZE = 1 << 20 };

static struct thread *thread;
static struct engine *engine;
static uint64_t next_guest_code;
static const uint8_t *first_code;
static uint8_t fetched[WATCHED_SIZE]; // the start of the cache as instruction fetches would see it

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
void __real_flush_code(const uint8_t *start, const uint8_t *end);
void __wrap_flush_code(const uint8_t *start, const uint8_t *end);
void __wrap_flush_code(const uint8_t *start, const uint8_t *end)
// NOLINTEND(bugprone-reserved-identifier)
{
    if (!first_code)
        first_code = start;
    if (end <= first_code + WATCHED_SIZE)
        memcpy(fetched + (start - first_code), start, end - start);
    __real_flush_code(start, end);
}

static void start(void)
{
    process.page_size = sysconf(_SC_PAGESIZE);
    thread = engine_acquire();
    ck_assert_ptr_nonnull(thread);
    engine = thread->engine;
    world_join(thread);
    next_guest_code = space_map_new(ZONE_CODE, GUEST_CODE_SIZE, PROT_READ | PROT_WRITE, REGION_FILE);
    space_lock();
    space_insert((struct region){next_guest_code, next_guest_code + GUEST_CODE_SIZE, PROT_READ | PROT_EXEC,
                                 .kind = REGION_ANONYMOUS});
    space_unlock();
}

static void use_every_probe(void)
{
    static const struct tool checker = {.instrumenter = &memory_instrumenter};
    tools_offer(&checker);
    tools_arrange();
    memory_probes = (struct memory_probes){.plan = definedness_plan};
    probes = (struct probes){.calls = true, .counts = true, .accesses = true, .branches = true};
}

static uint64_t load(struct words words)
{
    uint64_t pc = align_up(next_guest_code, 1024) + 1024;
    memcpy((void *)pc, words.start, words.size);
    next_guest_code = pc + words.size;
    return pc;
}

// With its precise version, if it has one.
static struct fragment *translate_at(uint64_t pc, enum entry entry)
{
    struct fragment *fragment = translate(thread, (struct destination){pc, MODE_PROGRAM, entry});
    ck_assert_ptr_nonnull(fragment);
    if (TOOLS_LISTEN(instrumenter) && fragment->block)
        ck_assert(translate_precise(thread, fragment->block));
    return fragment;
}

// The decoder refuses TAR to guests, and gives such an instruction a length and nothing else here.
static struct instruction read_back(const uint8_t *at)
{
    struct instruction instruction;
    if (decode_instruction((uint64_t)at, at, ARCH_MAX_INSTRUCTION_LENGTH, &instruction) != DECODE_OK)
        instruction = (struct instruction){.length = INSTRUCTION_SIZE};
    return instruction;
}

static const uint8_t *find(const uint8_t *at, enum instruction_trait trait)
{
    for (struct instruction found; at < engine->cache.hot.at; at += found.length) {
        found = read_back(at);
        if (has_trait(&found, trait))
            return at;
    }
    return NULL;
}

START_TEST(the_assembler_agrees_with_the_real_one)
{
    uint32_t buffer[64];
    struct area *code = &(struct area){.at = (uint8_t *)buffer};
    struct words expected = ASSEMBLE(
        "1: lbz 3,-1(4); lhz 5,2(6); lwz 7,32764(8); ld 9,-32768(10); stb 11,1(12); sth 14,2(15); stw 16,4(17);"
        "std 18,8(19); ldx 20,21,22; lbarx 4,0,5; lharx 4,0,5; lwarx 4,0,5; ldarx 4,0,5; lqarx 4,0,6; addi 3,4,-5;"
        "addis 3,4,5; add 3,4,5; mulli 3,4,508; mr 3,4; xor 3,4,5; xoris 3,4,0xfedc; clrrdi 3,4,7;"
        "rlwinm 3,4,1,13,28; and. 3,4,5; andi. 3,4,0x8001; cmpld 3,4; cmpldi 3,0x8000; crclr 2; mfcr 3; mtcr 3;"
        "mfocrf 3,0x80; mtocrf 0x80,3; mfxer 3; mtspr 815,3; b 1b; bl 1b; bctrl; bctar 20,0; blt 2f; isync; 2:");
    emit_load(code, 1, 3, memory_at(4, -1));
    emit_load(code, 2, 5, memory_at(6, 2));
    emit_load(code, 4, 7, memory_at(8, 32764));
    emit_ld(code, 9, memory_at(10, -32768));
    emit_store(code, 1, 11, memory_at(12, 1));
    emit_store(code, 2, 14, memory_at(15, 2));
    emit_store(code, 4, 16, memory_at(17, 4));
    emit_std(code, 18, memory_at(19, 8));
    emit_ldx(code, 20, 21, 22);
    for (unsigned size = 1; size <= 16; size *= 2)
        emit_larx(code, size, 4, size == 16 ? 6 : 5);
    emit_addi(code, 3, 4, -5);
    emit_addis(code, 3, 4, 5);
    emit_add(code, 3, 4, 5);
    emit_mulli(code, 3, 4, 508);
    emit_mr(code, 3, 4);
    emit_xor(code, 3, 4, 5);
    emit_xoris(code, 3, 4, 0xfedc);
    emit_clrrdi(code, 3, 4, 7);
    emit_rlwinm(code, 3, 4, 1, 13, 28);
    emit_and_dot(code, 3, 4, 5);
    emit_andi_dot(code, 3, 4, 0x8001);
    emit_cmpld(code, 3, 4);
    emit_cmpldi(code, 3, 0x8000);
    emit_crclr_eq(code);
    emit_mfcr(code, 3);
    emit_mtcr(code, 3);
    emit_mfcr0(code, 3);
    emit_mtcr0(code, 3);
    emit_mfspr(code, 3, SPR_XER);
    emit_mtspr(code, SPR_TAR, 3);
    emit_b(code, (uint8_t *)buffer);
    emit_bl(code, (uint8_t *)buffer);
    emit_bctrl(code);
    emit_btar(code);
    uint8_t *skip = emit_skip_if(code, IF_LESS);
    emit_isync(code);
    emit_land(code, skip);
    ck_assert_uint_eq(code->at - (uint8_t *)buffer, expected.size);
    for (size_t i = 0; i < expected.size / INSTRUCTION_SIZE; i++)
        ck_assert_msg(buffer[i] == ((const uint32_t *)expected.start)[i], "instruction %zu is %08x", i, buffer[i]);
}
END_TEST

START_TEST(any_constant_can_be_loaded)
{
    static const uint16_t pieces[] = {0, 1, 0x7fff, 0x8000, 0xffff};
    uint8_t *function = engine->cache.hot.at;
    uint64_t values[625] = {0}, loaded[COUNT_OF(values)];
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        for (size_t piece = 0, rest = i; piece < 4; piece++, rest /= COUNT_OF(pieces))
            values[i] = values[i] << 16 | pieces[rest % COUNT_OF(pieces)];
        emit_constant(&engine->cache.hot, R4, values[i]);
        emit_std(&engine->cache.hot, R4, memory_at(R3, (int64_t)i * 8));
    }
    emit_word(&engine->cache.hot, BLR);
    flush_code(function, engine->cache.hot.at);
    ((void (*)(uint64_t *))(uintptr_t)function)(loaded);
    ck_assert_mem_eq(loaded, values, sizeof values);
}
END_TEST

// From the last load-reserve before it.
static void check_unit(const uint8_t *first, const uint8_t *store, unsigned size)
{
    const uint8_t *reserve = NULL;
    for (const uint8_t *at = first; (at = find(at, IS_LOAD_RESERVE)) && at < store; at += INSTRUCTION_SIZE)
        reserve = at;
    ck_assert_ptr_nonnull(reserve);
    struct instruction opening = read_back(reserve), closing = read_back(store);
    ck_assert(opening.accesses[0].size == size && closing.accesses[0].size == size);
    ck_assert_uint_eq(opening.arch.address.index, closing.arch.address.index);
    for (const uint8_t *at = reserve; at < store; at += INSTRUCTION_SIZE) {
        struct instruction inside = read_back(at);
        ck_assert(inside.arch.opcode && !writes_memory(&inside));
        ck_assert(!(inside.gprs_written >> opening.arch.address.index & 1));
        ck_assert(inside.flow == FLOW_NEXT ||
                  (inside.flow == FLOW_BRANCH && inside.target > (uint64_t)at && inside.target <= (uint64_t)store + 8));
    }
}

START_TEST(no_probe_comes_between_a_reservation_and_its_store)
{
    const struct words sequences[] = {
        ASSEMBLE("1: lbarx 9,0,3; addi 9,9,1; stbcx. 9,0,3; bne 1b"),
        ASSEMBLE("1: lharx 9,13,3; addi 9,9,1; sthcx. 9,13,3; bne 1b"),
        ASSEMBLE("1: lwarx 9,0,3,1; cmpw 9,4; bne 2f; stwcx. 5,0,3; bne 1b; 2:"),
        ASSEMBLE("1: ldarx 9,0,3; cmpdi 9,0; beq 2f; ld 10,8(9); std 10,32(1); stdcx. 10,0,3; bne 1b; 2:"),
        ASSEMBLE("1: lqarx 8,0,3; stqcx. 4,0,3; bne 1b"),
    };
    if (_i % 2)
        use_every_probe();
    const uint8_t *first = engine->cache.hot.at;
    for (uint64_t pc = load(sequences[_i / 2]); pc < next_guest_code;)
        pc = fragment_end(translate_at(pc, ENTRY_DIRECT));
    int units = 0;
    for (const uint8_t *at = first; (at = find(at, IS_STORE_CONDITIONAL)); at += INSTRUCTION_SIZE, units++)
        check_unit(first, at, 1U << _i / 2);
    ck_assert_int_eq(units, 1 + _i % 2);
}
END_TEST

static void check_all_is_flushed(void)
{
    ck_assert_mem_eq(fetched, first_code, engine->cache.hot.at - first_code);
}

START_TEST(all_code_is_flushed_after_it_is_written)
{
    use_every_probe();
    uint64_t pc = load(ASSEMBLE("stdu 1,-400(1); ld 3,0(4); beqlr"));
    const struct destination elsewhere = {pc + 512, MODE_PROGRAM, ENTRY_DIRECT};
    struct fragment *fragments[ENTRY_RETURN + 1];
    for (enum entry entry = 0; entry < COUNT_OF(fragments); entry++) {
        fragments[entry] = translate_at(pc, entry);
        check_all_is_flushed();
    }
    uint8_t *link = engine->cache.hot.at;
    arch_emit_link(engine, elsewhere);
    arch_emit_service(engine, &(struct service){.function = service_drain});
    arch_emit_redirect(engine, elsewhere, true);
    arch_emit_hook(engine, &(struct service){.function = service_hook}, elsewhere, elsewhere);
    check_all_is_flushed();
    arch_patch_jump(link, fragments[0]->code);
    check_all_is_flushed();
    for (enum entry entry = 0; entry < COUNT_OF(fragments); entry++)
        arch_divert(engine, fragments[entry]);
    check_all_is_flushed();
}
END_TEST

START_TEST(a_flush_writes_back_and_then_invalidates)
{
    char order[256] = "";
    size_t length = 0;
    const uint8_t *at = (const uint8_t *)(uintptr_t)__real_flush_code;
    for (struct instruction found = {0}; !has_trait(&found, IS_ISYNC); at += INSTRUCTION_SIZE) {
        found = read_back(at);
        const char *name = found.arch.opcode ? mnemonic_of(&found) : "";
        // A compiler may unroll the loops.
        bool repeats = length >= strlen(name) && !strcmp(order + length - strlen(name), name) && strcmp(name, "sync");
        if ((strstr(name, "sync") || strstr(name, "cb")) && !repeats)
            length += snprintf(order + length, sizeof order - length, " %s", name);
    }
    ck_assert_str_eq(order, " dcbst sync icbi sync isync");
}
END_TEST

START_TEST(no_prefixed_instruction_crosses_a_64_byte_boundary)
{
    const uint8_t *first = engine->cache.hot.at;
    for (unsigned shift = 0; shift < 16; shift++) {
        while ((uintptr_t)engine->cache.hot.at / INSTRUCTION_SIZE % 16 != shift)
            emit_word(&engine->cache.hot, NOP);
        translate_at(load(ASSEMBLE("pld 3,100000(4); pstd 3,64(0),1; plwz 5,-28672(13); paddi 6,0,8,1; blr")),
                     ENTRY_DIRECT);
    }
    unsigned prefixed = 0;
    for (const uint8_t *at = first; at < engine->cache.hot.at; at += read_back(at).length) {
        if (opcode_field(*(const uint32_t *)at) != OP_PREFIX)
            continue;
        struct instruction found = read_back(at);
        ck_assert_uint_ne((uintptr_t)at % 64, 60);
        ck_assert(found.length == 8 && !has_trait(&found, IS_PC_RELATIVE));
        prefixed++;
    }
    ck_assert_uint_eq(prefixed, 16 * 4UL);
}
END_TEST

START_TEST(every_branch_is_within_its_reach)
{
    ck_assert_int_le(engine->cache.hot.end - first_code, ARCH_JUMP_REACH);
    use_every_probe();
    const struct code_block *block =
        translate_at(load(ASSEMBLE("lwarx 3,0,4; .rept 31; stdu 1,-576(1); stxvpx 32,13,4; .endr; beqlr")),
                     ENTRY_DIRECT)
            ->block;
    ck_assert_uint_eq(block->instruction_count, BLOCK_MAX_INSTRUCTIONS);
    ck_assert_uint_le(block->precise->code_size, INT16_MAX);
}
END_TEST

START_TEST(both_kinds_of_system_call_go_through_the_runtime)
{
    const uint64_t failed = 1 << 28;
    bool is_scv = _i;
    const uint8_t *first = engine->cache.hot.at;
    thread->registers.pc = load(is_scv ? ASSEMBLE("scv 0") : ASSEMBLE("sc"));
    translate_at(thread->registers.pc, ENTRY_DIRECT);
    for (const uint8_t *at = first; at < engine->cache.hot.at; at += INSTRUCTION_SIZE)
        ck_assert_int_ne(read_back(at).flow, FLOW_SYSCALL);

    struct syscall call;
    thread->registers.gpr[R0] = SYS_close;
    arch_read_syscall(thread, &call);
    ck_assert_int_eq(call.number, SYS_close);
    arch_finish_syscall(thread, -EBADF);
    ck_assert_int_eq(thread->registers.gpr[R3], is_scv ? -EBADF : EBADF);
    ck_assert_uint_eq(thread->registers.cr, is_scv ? 0 : failed);
    arch_finish_syscall(thread, 7);
    ck_assert(thread->registers.gpr[R3] == 7 && thread->registers.cr == 0);
}
END_TEST

START_TEST(features_that_are_not_handled_are_hidden)
{
    uint64_t shown = arch_auxiliary_value(AT_HWCAP2, UINT32_MAX);
    ck_assert(!(shown & (PPC_FEATURE2_HAS_HTM | PPC_FEATURE2_HTM_NOSC | PPC_FEATURE2_HAS_EBB | PPC_FEATURE2_HAS_TAR)));
    ck_assert(shown & PPC_FEATURE2_ARCH_3_1 && shown & PPC_FEATURE2_MMA && shown & PPC_FEATURE2_SCV);
    ck_assert(!(shown & (PPC_FEATURE2_MMA - 1)));
    ck_assert_uint_eq(arch_auxiliary_value(AT_PAGESZ, 65536), 65536);
}
END_TEST

START_TEST(a_signal_frame_has_the_faulting_address)
{
    static struct guest_action actions[SIGNAL_COUNT + 1];
    static _Alignas(16) uint8_t stack[8192];
    struct caught_signal fault = {.info = {.si_signo = SIGSEGV, .si_code = SEGV_MAPERR, .si_addr = (void *)0x1234}};
    struct signal_frame frame = {0};
    engine->signals.actions = actions;
    ck_assert(arch_push_signal_frame(thread, (uint64_t)(stack + sizeof stack), &fault, 0x5678, 0, &frame));
    const ucontext_t *context = (const ucontext_t *)thread->registers.gpr[R5];
    ck_assert_uint_eq(context->uc_mcontext.gp_regs[SLOT_DAR], 0x1234);
    ck_assert_ptr_eq(context->uc_mcontext.regs, context->uc_mcontext.gp_regs);
    ck_assert_uint_eq(thread->registers.gpr[R12], 0x5678);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("ppc64le_emit");
    TCase *cases = tcase_create("ppc64le_emit");
    tcase_set_timeout(cases, 60);
    tcase_add_checked_fixture(cases, start, NULL);
    tcase_add_test(cases, the_assembler_agrees_with_the_real_one);
    tcase_add_test(cases, any_constant_can_be_loaded);
    tcase_add_loop_test(cases, no_probe_comes_between_a_reservation_and_its_store, 0, 10);
    tcase_add_test(cases, all_code_is_flushed_after_it_is_written);
    tcase_add_test(cases, a_flush_writes_back_and_then_invalidates);
    tcase_add_test(cases, no_prefixed_instruction_crosses_a_64_byte_boundary);
    tcase_add_test(cases, every_branch_is_within_its_reach);
    tcase_add_loop_test(cases, both_kinds_of_system_call_go_through_the_runtime, 0, 2);
    tcase_add_test(cases, features_that_are_not_handled_are_hidden);
    tcase_add_test(cases, a_signal_frame_has_the_faulting_address);
    suite_add_tcase(suite, cases);
    return suite;
}
