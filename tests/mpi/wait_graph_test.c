// The parts of the proof of deadlock that the model leaves out: mismatched collectives, freed communicators, the bounds
// on memory, damaged statements, and the words.
#include <stdlib.h>

#include "runtime/tools/mpi/deadlock/wording.h"
#include "tests/unit/unit.h"

enum { RANKS = 3, WORLD = 100, OTHER_COMM = 200 };

static const struct collective_form barrier = {1, NO_RANK, -1}, gather = {2, 0, 8};
static struct ledger ledgers[RANKS];
static struct statement statements[RANKS];

static void clear(void)
{
    for (int rank = 0; rank < RANKS; rank++) {
        ledger_clear(&ledgers[rank]);
        statement_clear(&statements[rank]);
    }
}

static void block(int rank, const char *function, struct wait wait)
{
    statement_clear(&statements[rank]);
    statements[rank].head = (struct statement_head){.rank = rank, .world_size = RANKS};
    statement_add_ledger(&statements[rank], &ledgers[rank]);
    statement_add_call(&statements[rank], function);
    statement_add_wait(&statements[rank], wait, function);
}

static void block_in_receive(int rank, int peer)
{
    block(rank, "MPI_Recv", (struct wait){.kind = WAIT_RECEIVE, .envelope = {WORLD, peer, 3}, .position = 1});
}

static struct comm_account *enter(int rank, struct collective_form form)
{
    struct comm_account *account = ledger_open(&ledgers[rank], WORLD, true);
    ledger_enter_collective(account, 1, form);
    return account;
}

static void block_in_collective(int rank, const char *function, struct collective_form form)
{
    enter(rank, form);
    block(rank, function,
          (struct wait){
              .kind = WAIT_COLLECTIVE, .envelope.comm = WORLD, .position = 1, .form = form, .comm_size = RANKS});
    for (int member = 0; member < RANKS; member++)
        statement_add_member(&statements[rank], member);
}

static bool is_stuck(void)
{
    struct wait_graph graph = wait_graph_make(statements, RANKS);
    bool answer = wait_graph_is_stuck(&graph);
    wait_graph_free(&graph);
    return answer;
}

static void assert_words(char *(*wording)(const struct wait_graph *), const char *expected)
{
    struct wait_graph graph = wait_graph_make(statements, RANKS);
    char *words = wording(&graph);
    ck_assert_str_eq(words, expected);
    free(words);
    wait_graph_free(&graph);
}

// The other ranks have left it, and wait for the root.
static bool is_gather_stuck(struct collective_form last_form)
{
    clear();
    block_in_collective(0, "MPI_Gather", gather);
    enter(1, gather);
    enter(2, last_form);
    block_in_receive(1, 0);
    block_in_receive(2, 0);
    return is_stuck();
}

START_TEST(a_collective_that_all_have_entered_is_stuck_only_if_they_disagree)
{
    ck_assert(!is_gather_stuck(gather));
    ck_assert(!is_gather_stuck((struct collective_form){2, 0, -1}));
    ck_assert(is_gather_stuck((struct collective_form){2, 1, 8}));
    ck_assert(is_gather_stuck(barrier));
    ck_assert(is_gather_stuck((struct collective_form){2, 0, 4}));
    assert_words(wording_of_cycle, "The cycle of waits:\n"
                                   "  rank 0 waits for rank 2 in MPI_Gather on a communicator of 3 ranks, root rank 0, "
                                   "8 bytes, but rank 2 gave 4 bytes\n"
                                   "  rank 2 waits for rank 0 in MPI_Recv from rank 0, tag 3");
}
END_TEST

START_TEST(a_collective_on_a_twin_communicator_is_no_disagreement)
{
    ck_assert(is_gather_stuck(barrier));
    enter(2, barrier);
    block_in_receive(2, 0);
    ck_assert(!is_stuck());
}
END_TEST

static void make_and_free_comms(int rank, int count)
{
    for (int i = 0; i < count; i++)
        ledger_close(&ledgers[rank], ledger_open(&ledgers[rank], OTHER_COMM + i, true));
}

START_TEST(a_rank_that_freed_the_communicator_without_entering_is_missing)
{
    block_in_collective(0, "MPI_Barrier", barrier);
    block_in_collective(1, "MPI_Barrier", barrier);
    ledger_close(&ledgers[2], ledger_open(&ledgers[2], WORLD, true));
    block_in_receive(2, 0);
    ck_assert(is_stuck());
}
END_TEST

START_TEST(a_forgotten_communicator_is_not_mistaken_for_a_new_one_with_its_identity)
{
    block_in_collective(0, "MPI_Barrier", barrier);
    block_in_collective(1, "MPI_Barrier", barrier);
    ledger_close(&ledgers[2], enter(2, barrier));
    make_and_free_comms(2, 2 * REMEMBERED_COMMS);
    block_in_receive(2, 0);
    ck_assert(!is_stuck());
    ledger_open(&ledgers[2], WORLD, true);
    block_in_receive(2, 0);
    ck_assert(!is_stuck());
}
END_TEST

START_TEST(the_ledger_does_not_grow_with_tags_or_communicators)
{
    for (int i = 0; i < 100000; i++)
        ledger_count_send(&ledgers[0], (struct envelope){test_random(&(uint64_t){i}), 1, i});
    make_and_free_comms(0, 100000);
    ck_assert_uint_le(ledgers[0].counts.count, TAG_SLOTS + COMM_SLOTS);
    ck_assert_uint_le(ledgers[0].accounts.count, REMEMBERED_COMMS);
}
END_TEST

static void block_in_a_cycle(void)
{
    block_in_receive(0, 1);
    block_in_receive(1, 2);
    block_in_receive(2, 1);
}

START_TEST(an_obstacle_or_a_message_that_nobody_sent_means_no_proof)
{
    block_in_a_cycle();
    ck_assert(is_stuck());
    statements[1].head.obstacle = OBSTACLE_THREAD;
    ck_assert(!is_stuck());
    ledger_count_receive(&ledgers[0], (struct envelope){OTHER_COMM, 2, 0});
    block_in_a_cycle();
    ck_assert(!is_stuck());
}
END_TEST

START_TEST(the_cycle_leaves_out_a_rank_that_only_waits_on_it)
{
    block_in_a_cycle();
    assert_words(wording_of_cycle, "The cycle of waits:\n"
                                   "  rank 1 waits for rank 2 in MPI_Recv from rank 2, tag 3\n"
                                   "  rank 2 waits for rank 1 in MPI_Recv from rank 1, tag 3");
}
END_TEST

START_TEST(a_stall_names_the_rank_that_has_not_come)
{
    block_in_collective(0, "MPI_Barrier", barrier);
    block_in_collective(1, "MPI_Barrier", barrier);
    ck_assert(!is_stuck());
    assert_words(wording_of_stall,
                 "  ranks 0-1 wait for rank 2 in MPI_Barrier on a communicator of 3 ranks\n"
                 "  rank 2: not known to be waiting: busy, stopped, ended, unchecked, or using another run directory");
}
END_TEST

START_TEST(a_statement_that_is_cut_short_or_changed_is_refused)
{
    block_in_collective(0, "MPI_Barrier", barrier);
    size_t size = 0;
    char *bytes = statement_encode(&statements[0], &size);
    for (size_t i = 0; i < size; i++) {
        ck_assert(!statement_decode(&statements[1], bytes, i));
        bytes[i] ^= 1;
        ck_assert(!statement_decode(&statements[1], bytes, size));
        bytes[i] ^= 1;
    }
    ck_assert(statement_decode(&statements[1], bytes, size));
    ck_assert_uint_eq(statements[1].comms.items[0].entered, 1);
    free(bytes);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("wait graph");
    tcase_add_checked_fixture(tests, NULL, clear);
    tcase_add_test(tests, a_collective_that_all_have_entered_is_stuck_only_if_they_disagree);
    tcase_add_test(tests, a_collective_on_a_twin_communicator_is_no_disagreement);
    tcase_add_test(tests, a_rank_that_freed_the_communicator_without_entering_is_missing);
    tcase_add_test(tests, a_forgotten_communicator_is_not_mistaken_for_a_new_one_with_its_identity);
    tcase_add_test(tests, the_ledger_does_not_grow_with_tags_or_communicators);
    tcase_add_test(tests, an_obstacle_or_a_message_that_nobody_sent_means_no_proof);
    tcase_add_test(tests, the_cycle_leaves_out_a_rank_that_only_waits_on_it);
    tcase_add_test(tests, a_stall_names_the_rank_that_has_not_come);
    tcase_add_test(tests, a_statement_that_is_cut_short_or_changed_is_refused);
    Suite *suite = suite_create("wait graph");
    suite_add_tcase(suite, tests);
    return suite;
}
