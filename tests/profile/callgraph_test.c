// The call graph against a model that charges each instruction to every function on a plain stack.
#include <string.h>

#include "runtime/tools/callgraph/callgraph.h"
#include "runtime/tools/callgraph/profile.h"
#include "tests/profile/fake_profiler.h"
#include "tests/unit/unit.h"

enum { MAX_DEPTH = 4096, FUNCTIONS = 9, FRAME_SIZE = 64, SWAP = FUNCTIONS + 1 };

struct model_frame {
    unsigned function;
    uint64_t stack_pointer;
    enum { CALLED, JUMPED_TO, ROOT, HANDLER } how;
};

static struct model_stack {
    struct model_frame frames[MAX_DEPTH], *top;
} stacks[3], *stack;

static struct recorded_phase expected[MAX_PHASES], *phase = expected;
static bool is_instrumented = true, is_switched_on = true;
static unsigned toggling_function;

static bool is_counting(void)
{
    bool is_toggled = false;
    for (const struct model_frame *frame = stack->frames; frame <= stack->top; frame++)
        is_toggled |= frame->function == toggling_function;
    return is_instrumented && is_switched_on != is_toggled;
}

static void run(uint64_t instructions)
{
    thread_add_instructions(&guest, is_instrumented ? instructions : 0);
    if (!is_counting())
        return;
    phase->self[stack->top->function][EVENT_IR] += instructions;
    const struct model_frame *frame = stack->top;
    while (frame->how < ROOT)
        frame--;
    bool seen[MAX_FUNCTIONS] = {0};
    for (; frame <= stack->top; seen[frame++->function] = true) {
        if (seen[frame->function])
            continue;
        phase->inclusive[frame->function][EVENT_IR] += instructions;
        if (frame->how < ROOT)
            phase->edge_ir[frame[-1].function][frame->function] += instructions;
    }
}

static void enter(struct model_frame frame)
{
    stack->top = stack->top ? stack->top + 1 : stack->frames;
    *stack->top = frame;
    phase->calls[frame.function] += is_counting();
    if (frame.how < ROOT)
        phase->edge_calls[stack->top[-1].function][frame.function] += is_counting();
}

static void start(const char *options)
{
    profiler_start(options);
    stack = stacks;
    enter((struct model_frame){1, STACK_TOP, ROOT});
}

static void call(unsigned function)
{
    guest_call(stack->top->function, function, stack->top->stack_pointer - FRAME_SIZE);
    enter((struct model_frame){function, stack->top->stack_pointer - FRAME_SIZE, CALLED});
}

static void call_through_stub(unsigned function, bool is_lazy)
{
    uint64_t stack_pointer = stack->top->stack_pointer - FRAME_SIZE;
    guest_call(stack->top->function, 0, stack_pointer);
    run(1);
    if (is_lazy) {
        guest_mark(TRACE_RESOLVER, stack_pointer - 16);
        guest_jump(13, 14, stack_pointer - 16);
        guest_call(14, 15, stack_pointer - 400);
        thread_add_instructions(&guest, is_instrumented ? 500 : 0);
        guest_return(site_in(14), stack_pointer - 400);
    }
    guest_jump(13, function, stack_pointer);
    enter((struct model_frame){function, stack_pointer, CALLED});
}

static void jump(unsigned function)
{
    guest_jump(stack->top->function, function, stack->top->stack_pointer);
    if (function != stack->top->function)
        enter((struct model_frame){function, stack->top->stack_pointer, JUMPED_TO});
}

static void leave(void)
{
    struct model_frame *frame = stack->top;
    while (frame->how == JUMPED_TO)
        frame--;
    if (frame->how == ROOT)
        return;
    guest_return(site_in(frame[-1].function), frame->stack_pointer);
    if (frame->how == HANDLER)
        call_stack_leave_handler(&guest, frame->stack_pointer);
    stack->top = frame - 1;
}

static void interrupt(unsigned handler)
{
    uint64_t stack_pointer = stack->top->stack_pointer - 2048;
    call_stack_enter_handler(&guest, entry_of(handler), site_in(stack->top->function), stack_pointer);
    enter((struct model_frame){handler, stack_pointer, HANDLER});
}

static void unwind_to_caller_of(struct model_frame *frame)
{
    if (frame->how != CALLED)
        return;
    guest_long_jump(frame[-1].function, frame->stack_pointer + ARCH_CALL_PUSH);
    stack->top = frame - 1;
}

static void swap_to(struct model_stack *other)
{
    for (const struct model_frame *frame = stack->frames; frame <= stack->top; frame++)
        if (frame->how == HANDLER || other == stack)
            return;
    call(SWAP);
    run(7);
    stack = other;
    uint64_t stack_pointer = other->top ? other->top->stack_pointer : 0x10000000ULL * (other - stacks);
    guest_mark(TRACE_SWITCH, stack_pointer + ARCH_CALL_PUSH);
    if (other->top) {
        leave();
    } else {
        guest_return(entry_of(2), stack_pointer);
        enter((struct model_frame){2, stack_pointer + ARCH_CALL_PUSH, ROOT});
    }
}

static void request(uint64_t number, const char *text)
{
    uint64_t result;
    ck_assert(callgraph_tool.client_request(&guest, (uint64_t[6]){0x43540000 + number, (uint64_t)text}, &result));
}

static void random_step(uint64_t *seed, bool uses_requests)
{
    unsigned choice = test_random(seed) % 1000, function = 1 + test_random(seed) % FUNCTIONS;
    size_t depth = stack->top - stack->frames;
    if (choice < 400 || depth > 200) {
        leave();
        if (stack->top - stack->frames > 200)
            call(function), leave();
    } else if (choice < 650) {
        call(function);
    } else if (choice < 800) {
        call_through_stub(function, choice < 660);
    } else if (choice < 950) {
        if (stack->top->stack_pointer != stack->frames->stack_pointer)
            jump(function);
    } else if (choice < 960) {
        interrupt(function);
    } else if (choice < 975) {
        unwind_to_caller_of(stack->frames + test_random(seed) % (depth + 1));
    } else if (choice < 990) {
        if (!toggling_function)
            swap_to(&stacks[function % COUNT_OF(stacks)]);
    } else if (uses_requests && choice < 995) {
        request(2, NULL);
        is_switched_on = !is_switched_on;
    } else if (uses_requests) {
        is_instrumented = !is_instrumented;
        request(is_instrumented ? 4 : 5, NULL);
    }
    run(test_random(seed) % 50);
}

static void check_phase(size_t number)
{
    const struct recorded_phase *got = &recorded[number], *wanted = &expected[number];
    uint64_t in_contexts = 0, in_all = 0;
    for (unsigned i = 0; i < MAX_FUNCTIONS; i++) {
        ck_assert_uint_eq(got->calls[i], wanted->calls[i]);
        ck_assert_uint_eq(got->self[i][EVENT_IR], wanted->self[i][EVENT_IR]);
        ck_assert_uint_eq(got->inclusive[i][EVENT_IR], wanted->inclusive[i][EVENT_IR]);
        ck_assert_mem_eq(got->edge_calls[i], wanted->edge_calls[i], sizeof got->edge_calls[i]);
        ck_assert_mem_eq(got->edge_ir[i], wanted->edge_ir[i], sizeof got->edge_ir[i]);
        if (!recorded_context_cap) {
            ck_assert_uint_eq(got->context_ir[i], wanted->self[i][EVENT_IR]);
            ck_assert_uint_eq(got->context_calls[i], wanted->calls[i]);
        }
        in_contexts += got->context_ir[i];
        in_all += wanted->self[i][EVENT_IR];
    }
    ck_assert_uint_eq(in_contexts, in_all);
}

static const char *const caps[] = {"--max-contexts=1", "--max-contexts=40", "--max-contexts=2000",
                                   "--max-contexts=1000000"};

START_TEST(random_programs_match_the_model_whatever_the_cap)
{
    uint64_t seed = _i;
    unsigned variant = _i / COUNT_OF(caps);
    char options[128];
    toggling_function = variant % 4 >= 2 ? 5 : 0;
    is_switched_on = !toggling_function;
    has_second_observer = variant >= 4;
    snprintf(options, sizeof options, "%s %s", caps[_i % COUNT_OF(caps)],
             toggling_function ? "--toggle-collect=f5" : "");
    start(options);
    for (int part = 0; part < 4; part++) {
        for (int step = 0; step < 10000; step++)
            random_step(&seed, variant % 4 == 1);
        if (part == 0) {
            request(1, NULL);
            memset(phase, 0, sizeof *phase);
        } else if (part == 1) {
            request(3, "set-up");
            phase++;
        } else {
            profiler_finish(); // the first time, as for an exec that fails
        }
    }
    check_phase(0);
    check_phase(1);
    ck_assert_str_eq(recorded[0].name, "set-up");
    ck_assert_int_eq(recorded_context_cap, _i % COUNT_OF(caps) != COUNT_OF(caps) - 1);
}
END_TEST

START_TEST(endless_tail_calls_count_exactly)
{
    uint64_t seed = 1;
    start(caps[_i]);
    call(2);
    while (stack->top < stack->frames + MAX_DEPTH - 1) {
        jump(2 + test_random(&seed) % (2 + (stack->top - stack->frames) / 600));
        run(3);
    }
    ck_assert_int_lt(call_stacks_of(&guest)->own.last - call_stacks_of(&guest)->own.frames, 128);
    leave();
    run(5);
    profiler_finish();
    check_phase(0);
}
END_TEST

START_TEST(deep_recursion_takes_few_contexts)
{
    uint64_t seed = 1;
    start("");
    for (int i = 0; i < 1000; i++) {
        call(2 + test_random(&seed) % 3);
        run(1);
    }
    profiler_finish();
    check_phase(0);
    ck_assert_uint_le(recorded[0].context_count, 7);
}
END_TEST

START_TEST(a_busy_path_gets_its_contexts_after_rare_ones_have_filled_the_tree)
{
    uint64_t seed = 1;
    start("--max-contexts=2000");
    for (int i = 0; i < 1000; i++) {
        for (int depth = 0; depth < 6; depth++)
            call(2 + test_random(&seed) % 8), run(1);
        unwind_to_caller_of(stack->frames + 1);
    }
    for (int i = 0; i < 10000; i++)
        call(11), call(12), run(1), leave(), leave();
    profiler_finish();
    check_phase(0);
    ck_assert(recorded_context_cap);
    ck_assert_uint_le(recorded[0].context_count, 2000);
    ck_assert_uint_gt(recorded[0].context_ir[12], 9500);
}
END_TEST

START_TEST(options_end_phases_at_a_function_s_outermost_call)
{
    start("--zero-before=f2 --dump-before=*3 --dump-after=f?3 --dump-after=f3");
    run(1000);
    memset(phase, 0, sizeof *phase);
    call(2);
    run(10);
    phase++;
    for (int i = 0; i < 3; i++)
        call(3), run(20);
    for (int i = 0; i < 3; i++)
        run(1), leave();
    phase++;
    run(5);
    profiler_finish();
    for (size_t i = 0; i < 4; i++)
        check_phase(i);
    ck_assert_str_eq(recorded[0].name, "before f3");
    ck_assert_str_eq(recorded[1].name, "after f3");
}
END_TEST

START_TEST(a_forked_child_counts_from_zero)
{
    start(caps[_i]);
    call(2), call(3), run(100);
    trace_drain(&guest);
    callgraph_tool.forked(&guest);
    memset(phase, 0, sizeof *phase);
    run(7), leave(), run(2);
    profiler_finish();
    check_phase(0);
}
END_TEST

START_TEST(a_checkpoint_holds_the_counts_so_far_and_changes_nothing)
{
    start(caps[_i]);
    run(5), call(2), run(10), call(3), run(100);
    trace_drain(&guest);
    callgraph_tool.checkpoint();
    check_phase(0);
    memset(recorded, 0, sizeof *recorded);
    run(7), leave(), run(2);
    profiler_finish();
    check_phase(0);
}
END_TEST

START_TEST(code_at_a_reused_address_is_another_function)
{
    start("");
    call(2), leave();
    trace_drain(&guest);
    callgraph_tool.module_unloaded(&(struct module){.start = entry_of(2), .end = entry_of(3)});
    guest_module.id++;
    call(2), leave();
    profiler_finish();
    ck_assert_uint_eq(recorded[0].calls[2], 2);
    ck_assert_uint_eq(recorded[0].context_count, 3);
}
END_TEST

START_TEST(a_new_thread_goes_on_with_an_ended_one_s_profile)
{
    profiler_start("");
    const struct callgraph_thread *first = profile_of(&guest);
    for (int i = 0; i < 100; i++) {
        guest_call(1, 2, STACK_TOP - FRAME_SIZE);
        thread_add_instructions(&guest, 10);
        trace_drain(&guest);
        call_stack_tool.thread_ended(&guest);
        callgraph_tool.thread_ended(&guest);
        call_stack_tool.thread_started(&guest, NULL);
        callgraph_tool.thread_started(&guest, NULL);
    }
    ck_assert_ptr_eq(profile_of(&guest), first);
    profiler_finish();
    ck_assert_uint_eq(recorded[0].context_count, 2);
    ck_assert_uint_eq(recorded[0].inclusive[1][EVENT_IR], 1000);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("call graph");
    tcase_set_timeout(tests, 60);
    tcase_add_loop_test(tests, random_programs_match_the_model_whatever_the_cap, 0, 8 * COUNT_OF(caps));
    tcase_add_loop_test(tests, endless_tail_calls_count_exactly, 0, COUNT_OF(caps));
    tcase_add_test(tests, deep_recursion_takes_few_contexts);
    tcase_add_test(tests, a_busy_path_gets_its_contexts_after_rare_ones_have_filled_the_tree);
    tcase_add_test(tests, options_end_phases_at_a_function_s_outermost_call);
    tcase_add_loop_test(tests, a_forked_child_counts_from_zero, 0, 2);
    tcase_add_loop_test(tests, a_checkpoint_holds_the_counts_so_far_and_changes_nothing, 0, 2);
    tcase_add_test(tests, code_at_a_reused_address_is_another_function);
    tcase_add_test(tests, a_new_thread_goes_on_with_an_ended_one_s_profile);
    Suite *suite = suite_create("call graph");
    suite_add_tcase(suite, tests);
    return suite;
}
