// When a job whose ranks are all blocked is called a deadlock, and how its cycle is told.
#include <stdlib.h>

#include "runtime/tools/mpi/wait_graph.h"
#include "tests/unit/unit.h"

enum { TIMEOUT_MS = 1000, MEGABYTE = 1000000 };

static struct wait send(int peer, int tag, uint64_t bytes, enum wait_urgency urgency)
{
    return (struct wait){WAIT_SEND, urgency, peer, tag, .bytes = bytes, .function = "MPI_Send"};
}

static struct wait receive(int peer, int tag)
{
    return (struct wait){WAIT_RECEIVE, WAIT_BLOCKING, peer, tag, .function = "MPI_Recv"};
}

static struct wait barrier(uint64_t identity)
{
    return (struct wait){WAIT_COLLECTIVE, WAIT_BLOCKING, WAIT_ANY, WAIT_ANY, 2, identity, 0, "MPI_Barrier", 0};
}

static bool is_stuck(struct wait first, struct wait second, uint64_t blocked_ms)
{
    struct blocked_rank ranks[] = {{"", blocked_ms, 0, &first, 1}, {"", blocked_ms + 5000, 0, &second, 1}};
    return wait_graph_is_stuck(ranks, 2, TIMEOUT_MS);
}

START_TEST(the_timeout_runs_from_when_the_last_rank_blocked)
{
    ck_assert(!is_stuck(receive(1, 0), receive(0, 0), TIMEOUT_MS - 1));
    ck_assert(is_stuck(receive(1, 0), receive(0, 0), TIMEOUT_MS));
}
END_TEST

START_TEST(a_matched_pair_of_blocking_calls_may_take_any_time)
{
    ck_assert(!is_stuck(send(1, 5, 8, WAIT_BLOCKING), receive(0, 5), 1000000));
    ck_assert(!is_stuck(send(1, 5, 8, WAIT_BLOCKING), receive(WAIT_ANY, WAIT_ANY), 1000000));
    ck_assert(is_stuck(send(1, 5, 8, WAIT_BLOCKING), receive(0, 6), TIMEOUT_MS));
}
END_TEST

START_TEST(only_a_message_that_may_be_moving_earns_time_by_its_size)
{
    struct wait large = send(1, 0, 10ULL * MEGABYTE, WAIT_AWAITED);
    ck_assert(!is_stuck(large, receive(0, 0), TIMEOUT_MS + 9999));
    ck_assert(is_stuck(large, receive(0, 0), TIMEOUT_MS + 10000));
    ck_assert(is_stuck(large, send(0, 0, 10ULL * MEGABYTE, WAIT_BLOCKING), TIMEOUT_MS));
}
END_TEST

START_TEST(a_collective_that_all_have_joined_may_take_any_time)
{
    ck_assert(!is_stuck(barrier(1), barrier(1), 1000000));
    ck_assert(is_stuck(barrier(1), barrier(2), TIMEOUT_MS));
    struct wait other_root = barrier(1), other_size = barrier(1);
    other_root.tag = 1;
    other_size.agreed_bytes = 8;
    ck_assert(is_stuck(barrier(1), other_root, TIMEOUT_MS));
    ck_assert(is_stuck(barrier(1), other_size, TIMEOUT_MS));
}
END_TEST

START_TEST(the_cycle_leaves_out_a_rank_that_only_waits_on_it)
{
    struct wait first = receive(1, 3), second = receive(2, WAIT_ANY);
    struct wait third[] = {barrier(1), {.kind = WAIT_MEMBERS, .peer = 1, .tag = 2}};
    struct blocked_rank ranks[] = {
        {"MPI_Recv", 0, 0, &first, 1}, {"MPI_Recv", 0, 0, &second, 1}, {"MPI_Barrier", 0, 0, third, 2}};
    char *cycle = wait_graph_describe_cycle(ranks, 3);
    ck_assert_str_eq(cycle, "The cycle of waits:\n"
                            "  rank 1 waits for rank 2 in MPI_Recv from rank 2, any tag\n"
                            "  rank 2 waits for rank 1 in MPI_Barrier on a communicator of 2 ranks");
    free(cycle);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("wait graph");
    tcase_add_test(tests, the_timeout_runs_from_when_the_last_rank_blocked);
    tcase_add_test(tests, a_matched_pair_of_blocking_calls_may_take_any_time);
    tcase_add_test(tests, only_a_message_that_may_be_moving_earns_time_by_its_size);
    tcase_add_test(tests, a_collective_that_all_have_joined_may_take_any_time);
    tcase_add_test(tests, the_cycle_leaves_out_a_rank_that_only_waits_on_it);
    Suite *suite = suite_create("wait graph");
    suite_add_tcase(suite, tests);
    return suite;
}
