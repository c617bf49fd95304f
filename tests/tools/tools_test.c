// Which tools run, in which order events reach them, and the state that they keep for a thread.
#include <string.h>

#include "runtime/core/calls/observer.h"
#include "runtime/core/probes.h"
#include "tests/unit/unit.h"

struct process process;

static char heard[16];

#define LISTENER(letter)                                                                                               \
    static void hear_##letter(void)                                                                                    \
    {                                                                                                                  \
        heard[strlen(heard)] = *#letter;                                                                               \
    }

LISTENER(a)
LISTENER(b)
LISTENER(c)
LISTENER(d)

static const char *order_of(const struct tool *tools, size_t count)
{
    for (size_t i = 0; i < count; i++)
        tools_offer(&tools[i]);
    tools_arrange();
    TOOLS_CALL(start);
    return heard;
}

static bool never(const struct options *options)
{
    return !options;
}

START_TEST(stages_come_first_and_then_the_declared_order)
{
    static const struct tool tools[4] = {{.start = hear_a, .stage = STAGE_CLOSING},
                                         {.start = hear_b, .after = &tools[2]},
                                         {.start = hear_c},
                                         {.start = hear_d, .before = &tools[2]}};
    ck_assert_str_eq(order_of(tools, COUNT_OF(tools)), "dcba");
    ck_assert(TOOLS_LISTEN(start) && !TOOLS_LISTEN(finish));
}

START_TEST(a_needed_tool_runs_once_and_only_if_it_is_wanted)
{
    static const struct tool shared = {.start = hear_c}, unwanted = {.start = hear_d, .is_wanted = never};
    static const struct tool tools[] = {{.start = hear_a, .needs = {&shared, &unwanted}},
                                        {.start = hear_b, .needs = {&shared}}};
    ck_assert_str_eq(order_of(tools, COUNT_OF(tools)), "cab");
}

START_TEST(a_named_tool_runs_only_if_it_is_asked_for)
{
    static const struct tool tools[] = {{.start = hear_a, .name = "a"}, {.start = hear_b, .name = "b"}};
    char *error = NULL;
    ck_assert_int_eq(options_apply(&process.options, "--extra-tool=b", &error), OPTION_TAKEN);
    ck_assert_str_eq(order_of(tools, COUNT_OF(tools)), "b");
}

START_TEST(a_cycle_is_refused)
{
    static const struct tool tools[2] = {{.after = &tools[1]}, {.after = &tools[0]}};
    order_of(tools, COUNT_OF(tools));
}

static struct probe_set wants_counts(void)
{
    return (struct probe_set){.calls = true, .counts = true};
}

static struct probe_set wants_arguments(void)
{
    return (struct probe_set){.call_arguments = true};
}

static uint64_t harvested;

static void harvest(struct thread *owner, struct block_profile *block)
{
    (void)owner;
    harvested += *block->executions;
}

START_TEST(every_observer_that_wants_calls_gets_the_counts)
{
    static const struct trace_observer observer = {.harvest = harvest};
    static const struct tool tools[] = {{.wanted_probes = wants_counts, .observer = &observer},
                                        {.wanted_probes = wants_arguments, .observer = &observer},
                                        {.wanted_probes = wants_counts, .observer = &observer}};
    order_of(tools, COUNT_OF(tools));
    probes_choose();
    ck_assert(probes.counts && probes.call_arguments && !probes.accesses);
    uint64_t executions = 7;
    probes_harvest_block(NULL, &(struct block_profile){.executions = &executions});
    ck_assert(harvested == 14 && executions == 0);
}

struct wide {
    _Alignas(64) uint8_t bytes[100];
};

THREAD_STATE(uint8_t, narrow_of);
DEFINE_THREAD_STATE(uint8_t, narrow_of);
THREAD_STATE(struct wide, wide_of);
DEFINE_THREAD_STATE(struct wide, wide_of);

START_TEST(thread_states_are_aligned_and_apart)
{
    static struct thread threads[2];
    memset(wide_of(threads), 1, sizeof(struct wide));
    ck_assert_uint_eq((uintptr_t)wide_of(threads) % 64, 0);
    ck_assert(!*narrow_of(threads) && !wide_of(threads + 1)->bytes[0]);
}

START_TEST(too_much_thread_state_is_refused)
{
    thread_state_reserve(THREAD_STATES_SIZE, 1);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("tools");
    TCase *tests = tcase_create("tools");
    tcase_add_test(tests, stages_come_first_and_then_the_declared_order);
    tcase_add_test(tests, a_needed_tool_runs_once_and_only_if_it_is_wanted);
    tcase_add_test(tests, a_named_tool_runs_only_if_it_is_asked_for);
    tcase_add_exit_test(tests, a_cycle_is_refused, EXIT_OWN_FAILURE);
    tcase_add_test(tests, every_observer_that_wants_calls_gets_the_counts);
    tcase_add_test(tests, thread_states_are_aligned_and_apart);
    tcase_add_exit_test(tests, too_much_thread_state_is_refused, EXIT_OWN_FAILURE);
    suite_add_tcase(suite, tests);
    return suite;
}
