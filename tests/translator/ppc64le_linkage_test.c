// Entry points, stubs and redirects on ppc64le. The test maps its own file as a guest module, and runs parts of it.
#include <unistd.h>

#include "runtime/arch/ppc64le/linkage.h"
#include "runtime/core/hook.h"
#include "runtime/core/port.h"
#include "runtime/core/services.h"
#include "runtime/core/tool.h"
#include "runtime/core/world.h"
#include "tests/unit/unit.h"

#define CODE(name, text)                                                                                               \
    __asm__(".pushsection .text; .machine push; .machine power10; .p2align 6; " #name ": " text                        \
            "; .machine pop; .popsection");                                                                            \
    extern const char name[] __attribute__((visibility("hidden"))) // NOLINT(bugprone-macro-parentheses)

enum { CALLERS_TOC = 0x1234, ORIGINAL_RESULT = 7 };

CODE(original, "addis 2,12,0; addi 2,2,0; li 3,7; blr");
CODE(replacement, "mr 3,12; li 2,99; blr");
CODE(finish, "trap");
CODE(calls_global_entry, "li 2,0x1234; bl original; b finish");
CODE(calls_local_entry, "li 2,0x1234; li 12,0; bl original+8; b finish");

CODE(near_stub, "std 2,24(1); ld 12,-32456(2); mtctr 12; bctr");
CODE(far_stub, "addis 12,2,1; ld 12,8(12); mtctr 12; bctr");
CODE(address_stub, "addis 12,12,1; ld 12,8(12); mtctr 12; bctr");
CODE(stub_without_toc, "mflr 12; bcl 20,31,.+4; mflr 11; mtlr 12; addis 12,11,1; ld 12,8(12); mtctr 12; bctr");
CODE(long_branch_stub, "pla 12,original@pcrel; mtctr 12; bctr");
CODE(tls_stub, "ld 0,0(3); ld 12,8(3); cmpdi 0,0; mr 0,3; add 3,12,13; beqlr; mr 3,0; mflr 0; std 0,8(1);"
               "std 2,24(1); ld 12,-32472(2); mtctr 12; bctrl");
CODE(resolver_stub, "mflr 0; bcl 20,31,.+4; mflr 11; mtlr 0; ld 0,-16(11); subf 12,11,12; add 11,0,11; addi 0,12,-44;"
                    "ld 12,0(11); srdi 0,0,2; mtctr 12; ld 11,8(11); bctr");
CODE(unresolved_entry, "b resolver_stub");

CODE(calls_pointer, "std 2,24(1); ld 12,-32456(2); mtctr 12; bctrl");
CODE(jumps_to_argument, "mr 12,3; mtctr 12; bctr");
CODE(jumps_to_pointer, "pld 12,original@pcrel; mtctr 12; bctr");
CODE(reads_own_address, "mflr 0; bcl 20,31,.+4; mflr 11; mtlr 0; mr 3,11; blr; .space 80");

static struct thread *thread;
static const struct module *module;
static jmp_buf finished;
static unsigned hook_runs;

static uint64_t in_guest(const char *code)
{
    extern const char __ehdr_start[]; // NOLINT(bugprone-reserved-identifier): the linker's name
    return module->start + (code - __ehdr_start);
}

static enum hook_action stop(struct thread *stopped, void *data)
{
    (void)stopped;
    (void)data;
    longjmp(finished, 1);
}

static enum hook_action count(struct thread *hooked, void *data)
{
    (void)hooked;
    (void)data;
    hook_runs++;
    return HOOK_RUN;
}

static void start(void)
{
    process.page_size = sysconf(_SC_PAGESIZE);
    thread = engine_acquire();
    ck_assert_ptr_nonnull(thread);
    world_join(thread);
    module = module_map("/proc/self/exe", ROLE_PROGRAM);
    ck_assert_ptr_nonnull(module);
    hook_add(in_guest(finish), HOOK_IN_PROGRAM, stop, NULL);
}

static void run(const char *code)
{
    arch_reset_registers(thread, in_guest(code), 0x10000);
    if (!setjmp(finished))
        thread_run(thread);
}

START_TEST(a_hook_runs_once_from_either_entry)
{
    hook_add(in_guest(original), HOOK_IN_PROGRAM, count, NULL);
    run(_i ? calls_local_entry : calls_global_entry);
    ck_assert_uint_eq(hook_runs, 1);
    ck_assert_uint_eq(thread->registers.gpr[R3], ORIGINAL_RESULT);
}
END_TEST

START_TEST(a_replacement_gets_its_address_and_the_caller_keeps_its_toc)
{
    hook_redirect(in_guest(original), in_guest(replacement));
    run(_i ? calls_local_entry : calls_global_entry);
    ck_assert_uint_eq(thread->registers.gpr[R3], in_guest(replacement));
    ck_assert_uint_eq(thread->registers.gpr[R2], CALLERS_TOC);
}
END_TEST

START_TEST(both_entries_are_one_function)
{
    uint64_t function = in_guest(original);
    ck_assert_uint_eq(arch_function_entered(module, function + 8), function);
    ck_assert_uint_eq(arch_function_entered(module, function), function);
    ck_assert_uint_eq(arch_second_entry(module, in_guest(replacement)), in_guest(replacement));
}
END_TEST

START_TEST(stubs_are_told_from_functions_that_look_like_them)
{
    const char *const stubs[] = {near_stub, far_stub,      address_stub,  stub_without_toc,  long_branch_stub,
                                 tls_stub,  tls_stub + 24, resolver_stub, resolver_stub + 8, unresolved_entry};
    const char *const functions[] = {original, calls_pointer, jumps_to_argument, jumps_to_pointer, reads_own_address};
    for (size_t i = 0; i < COUNT_OF(stubs); i++)
        ck_assert_msg(arch_is_stub(module, in_guest(stubs[i])), "stub %zu was missed", i);
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        ck_assert_msg(!arch_is_stub(module, in_guest(functions[i])), "function %zu was taken for a stub", i);
    ck_assert(enters_resolver(in_guest(resolver_stub + 48)) && !enters_resolver(in_guest(near_stub + 12)));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("ppc64le_linkage");
    TCase *cases = tcase_create("ppc64le_linkage");
    tcase_set_timeout(cases, 60);
    tcase_add_checked_fixture(cases, start, NULL);
    tcase_add_loop_test(cases, a_hook_runs_once_from_either_entry, 0, 2);
    tcase_add_loop_test(cases, a_replacement_gets_its_address_and_the_caller_keeps_its_toc, 0, 2);
    tcase_add_test(cases, both_entries_are_one_function);
    tcase_add_test(cases, stubs_are_told_from_functions_that_look_like_them);
    suite_add_tcase(suite, cases);
    return suite;
}
