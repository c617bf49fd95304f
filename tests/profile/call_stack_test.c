// The shadow stack, on traces written by hand.
#include <stdio.h>

#include "runtime/core/calls/shadow_stack.h"
#include "tests/profile/fake_guest.h"
#include "tests/unit/unit.h"

// The stack pointer at the entry of a call `depth` deep, on the thread's own stack or on the one at `top`.
#define AT(depth) ON(STACK_TOP, depth)
#define ON(top, depth) ((uint64_t)(top) - (uint64_t)(depth)*64)
#define INSIDE(entry) ((entry) + ARCH_CALL_PUSH)

// The functions of a stack as text, innermost first.
static const char *spell(stack_id stack)
{
    static char text[256];
    size_t depth, length = 0;
    const code_ref *frames = call_stack_frames(stack, &depth);
    text[0] = 0;
    for (size_t i = 0; i < depth; i++)
        length += snprintf(text + length, sizeof text - length, i ? " %u" : "%u", function_of(frames[i]));
    return text;
}

#define ASSERT_STACK(expected) ck_assert_str_eq(spell(call_stack_capture(&guest, 0, 0)), expected)

static void descend(unsigned depth)
{
    for (unsigned i = 1; i <= depth; i++)
        guest_call(i, i + 1, AT(i));
}

START_TEST(calls_and_returns_nest)
{
    descend(3);
    ASSERT_STACK("4 3 2 1");
    ck_assert_str_eq(spell(call_stack_capture(&guest, 0, 2)), "2 1");
    ck_assert_str_eq(spell(call_stack_capture(&guest, site_in(9), 0)), "9 3 2 1");
    ck_assert_uint_eq(call_stack_function(&guest, 1), entry_of(3));
    ck_assert_uint_eq(call_stack_site(&guest, 1), site_in(2) - 1);
    ck_assert_uint_eq(call_stack_function(&guest, 4), 0);
    guest_return(site_in(3), AT(3));
    guest_return(0, AT(2));
    ASSERT_STACK("2 1");
}
END_TEST

START_TEST(equal_stacks_have_equal_ids_until_their_module_is_replaced)
{
    descend(2);
    stack_id first = call_stack_capture(&guest, 0, 0);
    guest_return(site_in(2), AT(2));
    ck_assert_uint_ne(call_stack_capture(&guest, 0, 0), first);
    guest_call(2, 3, AT(5));
    ck_assert_uint_eq(call_stack_capture(&guest, 0, 0), first);
    call_stack_tool.module_unloaded(&guest_module);
    ck_assert_uint_eq(call_stack_capture(&guest, 0, 0), first);
    call_stack_tool.module_unloaded(&guest_module);
    guest_module.id++;
    ck_assert_uint_ne(call_stack_capture(&guest, 0, 0), first);
}
END_TEST

START_TEST(deep_stacks_are_cut_to_num_callers)
{
    process.options.num_callers = 3;
    descend(1000);
    ASSERT_STACK("1001 1000 999");
    ck_assert_uint_eq(call_stack_function(&guest, 1000), entry_of(1));
}
END_TEST

static bool is_second_function(uint64_t address, struct code_span *foreign)
{
    (void)foreign;
    return function_of(module_code_ref(address)) == 2;
}

START_TEST(a_stack_goes_on_to_the_programs_own_code)
{
    process.options.num_callers = 2;
    call_stack_is_own_code = is_second_function;
    descend(4);
    for (int repeat = 0; repeat < 3; repeat++)
        ASSERT_STACK("5 4 3 2");
    guest_return(site_in(4), AT(4));
    guest_return(site_in(3), AT(3));
    ASSERT_STACK("3 2");
    call_stack_is_own_code = NULL;
}
END_TEST

START_TEST(tail_calls_return_together_and_other_jumps_add_nothing)
{
    descend(1);
    guest_jump(2, 2, AT(1));
    guest_jump(2, 7, AT(2));
    ASSERT_STACK("2 1");
    guest_jump(2, 3, AT(1));
    guest_jump(3, 4, AT(1));
    ASSERT_STACK("4 3 2 1");
    guest_return(site_in(1), AT(1));
    ASSERT_STACK("1");
}
END_TEST

START_TEST(endless_tail_calls_take_bounded_memory)
{
    process.options.num_callers = 4;
    descend(1);
    for (unsigned i = 0; i < 300000; i++)
        guest_jump(2 + i % 3, 2 + (i + 1) % 3, AT(1));
    ASSERT_STACK("2 4 3 2");
    ck_assert_int_lt(call_stacks_of(&guest)->own.last - call_stacks_of(&guest)->own.frames, 64);
    guest_return(site_in(1), AT(1));
    ASSERT_STACK("1");
}
END_TEST

START_TEST(stubs_and_the_resolver_are_invisible)
{
    guest_call(1, 0, AT(1));
    ck_assert_uint_eq(call_stack_function(&guest, 0), entry_of(1));
    guest_mark(TRACE_RESOLVER, AT(1) - 16);
    guest_jump(77, 8, AT(1) - 16);
    ck_assert_uint_eq(call_stack_function(&guest, 0), entry_of(1));
    guest_call(8, 9, AT(20));
    guest_return(site_in(8), AT(20));
    guest_mark(TRACE_SWITCH, AT(1) - 24);
    guest_jump(77, 2, AT(1));
    ASSERT_STACK("2 1");
    guest_call(2, 0, AT(2));
    guest_jump(77, 3, AT(2));
    ASSERT_STACK("3 2 1");
}
END_TEST

START_TEST(a_retpoline_is_a_tail_call)
{
    descend(1);
    guest_call(2, 0, AT(1) - ARCH_CALL_PUSH);
    guest_return(entry_of(5), AT(1) - ARCH_CALL_PUSH);
    ASSERT_STACK("5 2 1");
}
END_TEST

START_TEST(unwinding_drops_the_frames_that_it_skips)
{
    descend(5);
    guest_mark(TRACE_SWITCH, INSIDE(AT(4))); // longjmp
    ASSERT_STACK("4 3 2 1");
    guest_mark(TRACE_SWITCH, AT(2)); // the C++ unwinder, which still has the landing pad's address to pop
    ASSERT_STACK("2 1");
}
END_TEST

START_TEST(longjmp_over_a_large_alloca_stays_on_its_stack)
{
    descend(1);
    guest_call(2, 3, AT(1000));
    guest_mark(TRACE_SWITCH, INSIDE(AT(2)));
    guest_call(2, 4, AT(2));
    ASSERT_STACK("4 2 1");
}
END_TEST

START_TEST(alloca_is_no_switch)
{
    if (_i)
        guest.stack_low = guest.stack_high = 0;
    descend(1);
    guest_mark(TRACE_SWITCH, AT(5000));
    guest_call(2, 3, AT(5001));
    ASSERT_STACK("3 2 1");
}
END_TEST

// Below the interrupted code, on an alternate stack above it, and on one in a local array.
static const uint64_t handler_stacks[] = {AT(300), 0x7f000000, AT(10)};

START_TEST(handlers_sit_on_top_of_what_they_interrupt)
{
    uint64_t top = handler_stacks[_i];
    descend(1);
    guest_call(2, 3, AT(200));
    call_stack_enter_handler(&guest, entry_of(7), site_in(3), top);
    guest_call(7, 8, ON(top, 1));
    call_stack_enter_handler(&guest, entry_of(9), site_in(8), ON(top, 50));
    ASSERT_STACK("9 8 7 3 2 1");
    guest_return(entry_of(30), ON(top, 50));
    call_stack_leave_handler(&guest, ON(top, 50));
    guest_return(site_in(7), ON(top, 1));
    guest_return(entry_of(30), top);
    call_stack_leave_handler(&guest, top);
    ASSERT_STACK("3 2 1");
}
END_TEST

START_TEST(siglongjmp_ends_the_handler)
{
    uint64_t top = handler_stacks[_i];
    descend(1);
    for (int round = 0; round < 100; round++) {
        guest_call(2, 3, AT(200));
        call_stack_enter_handler(&guest, entry_of(7), site_in(3), top);
        guest_call(7, 8, top - 16);
        guest_long_jump(2, INSIDE(AT(200)));
        ASSERT_STACK("2 1");
    }
}
END_TEST

enum { SWAP = 20 };

// As swapcontext does it: `from` calls it at `entry`, and it returns to `target` on another stack.
static void swap(unsigned from, uint64_t entry, uint64_t target, uint64_t other_entry)
{
    guest_call(from, SWAP, entry);
    guest_mark(TRACE_SWITCH, INSIDE(other_entry));
    guest_return(target, other_entry);
}

// On the heap, and in a local array of function 2.
static const uint64_t coroutine_stacks[][2] = {{0x500000, 0x504000}, {0x504000, 0x500000}, {AT(2), AT(300)}};

START_TEST(each_coroutine_has_a_stack_of_its_own)
{
    uint64_t a = coroutine_stacks[_i][0], b = coroutine_stacks[_i][1];
    descend(1);
    guest_call(2, 3, AT(600));
    // The second time, new coroutines take the memory of abandoned ones.
    for (unsigned body = 10; body <= 12; body += 2) {
        swap(3, AT(601), entry_of(body), a - ARCH_CALL_PUSH);
        ck_assert_uint_eq(call_stack_function(&guest, 0), entry_of(body));
        ck_assert_uint_eq(call_stack_function(&guest, 1), 0);
        guest_call(body, 5, ON(a, 1));
        swap(5, ON(a, 2), entry_of(body + 1), b - ARCH_CALL_PUSH);
        for (int round = 0; round < 3; round++) {
            ASSERT_STACK(body == 10 ? "11" : "13");
            swap(body + 1, ON(b, 1), site_in(5), ON(a, 2));
            ASSERT_STACK(body == 10 ? "5 10" : "5 12");
            swap(5, ON(a, 2), site_in(body + 1), ON(b, 1));
        }
        swap(body + 1, ON(b, 1), site_in(3), AT(601));
        ASSERT_STACK("3 2 1");
    }
    ck_assert_uint_eq(call_stacks_of(&guest)->others.count, 2);
}
END_TEST

START_TEST(a_coroutine_from_another_thread_gets_its_function_as_root)
{
    swap(1, AT(1), site_in(5), 0x500000);
    guest_call(5, 6, 0x500000);
    ASSERT_STACK("6 5");
    guest_return(site_in(5), 0x500000);
    guest_return(site_in(4), 0x500040);
    ASSERT_STACK("4");
}
END_TEST

// Whatever a guest does with its stack pointer, the frames of a segment stay in order.
START_TEST(random_events_keep_the_stack_ordered)
{
    uint64_t seed = _i;
    for (int i = 0; i < 50000; i++) {
        uint64_t top = test_random(&seed) % 4 ? STACK_TOP : 0x500000 + test_random(&seed) % 8 * 1024;
        uint64_t pointer = ON(top, test_random(&seed) % 40) + test_random(&seed) % 2 * 8;
        unsigned from = 1 + test_random(&seed) % 5, to = test_random(&seed) % 6, choice = test_random(&seed) % 20;
        if (choice < 7)
            guest_call(from, to, pointer);
        else if (choice < 10)
            guest_jump(from, to, pointer);
        else if (choice < 14)
            guest_return(choice % 2 ? entry_of(to) : site_in(from), pointer);
        else if (choice < 18)
            guest_mark(choice == 14 ? TRACE_RESOLVER : TRACE_SWITCH, pointer);
        else if (choice == 18)
            call_stack_enter_handler(&guest, entry_of(from), site_in(from), pointer);
        else
            call_stack_leave_handler(&guest, pointer);
        trace_drain(&guest);
        const struct shadow_stack *stack = call_stacks_of(&guest)->current;
        for (const struct call_frame *frame = &stack->frames[stack->base + 1]; frame < stack->top; frame++)
            if (frame[1].stack_pointer > frame->stack_pointer)
                ck_abort_msg("out of order after event %d", i);
    }
    call_stack_tool.thread_ended(&guest);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("call stack");
    tcase_set_timeout(tests, 60);
    tcase_add_checked_fixture(tests, guest_start, NULL);
    tcase_add_test(tests, calls_and_returns_nest);
    tcase_add_test(tests, equal_stacks_have_equal_ids_until_their_module_is_replaced);
    tcase_add_test(tests, deep_stacks_are_cut_to_num_callers);
    tcase_add_test(tests, a_stack_goes_on_to_the_programs_own_code);
    tcase_add_test(tests, tail_calls_return_together_and_other_jumps_add_nothing);
    tcase_add_test(tests, endless_tail_calls_take_bounded_memory);
    tcase_add_test(tests, stubs_and_the_resolver_are_invisible);
    tcase_add_test(tests, a_retpoline_is_a_tail_call);
    tcase_add_test(tests, unwinding_drops_the_frames_that_it_skips);
    tcase_add_test(tests, longjmp_over_a_large_alloca_stays_on_its_stack);
    tcase_add_loop_test(tests, alloca_is_no_switch, 0, 2);
    tcase_add_loop_test(tests, handlers_sit_on_top_of_what_they_interrupt, 0, COUNT_OF(handler_stacks));
    tcase_add_loop_test(tests, siglongjmp_ends_the_handler, 0, COUNT_OF(handler_stacks));
    tcase_add_loop_test(tests, each_coroutine_has_a_stack_of_its_own, 0, COUNT_OF(coroutine_stacks));
    tcase_add_test(tests, a_coroutine_from_another_thread_gets_its_function_as_root);
    tcase_add_loop_test(tests, random_events_keep_the_stack_ordered, 0, 4);
    Suite *suite = suite_create("call stack");
    suite_add_tcase(suite, tests);
    return suite;
}
