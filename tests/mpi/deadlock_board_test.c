// Who gets a seat and the chair when processes share a run directory, at once or in turn.
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/run_directory/deadlock_board.h"
#include "common/run_directory/names.h"
#include "tests/unit/unit.h"

static char directory[] = "/tmp/deadlock-board-XXXXXX";
static struct deadlock_board first, second;

static void make_directory(void)
{
    ck_assert(mkdtemp(directory) && run_folder_make(run_path(directory, RECORD_FOLDER)));
}

static void remove_directory(void)
{
    run_folder_destroy(run_path(directory, RECORD_FOLDER));
    rmdir(directory);
}

// A process joins as rank 0, gives a verdict if it can, and dies with no cleaning up.
static void join_and_die(void)
{
    pid_t child = fork();
    if (!child) {
        deadlock_board_join(&second, directory, 0, 0);
        if (second.has_seat && deadlock_board_post_statement(&second, "x", 1) && deadlock_board_take_chair(&second))
            deadlock_board_announce(&second, 7, "stuck");
        _exit(0);
    }
    ck_assert_int_eq(waitpid(child, NULL, 0), child);
}

START_TEST(a_second_holder_of_a_rank_is_a_rival_until_it_leaves)
{
    deadlock_board_join(&first, directory, 0, 0);
    ck_assert(first.has_seat && !deadlock_board_has_rivals(&first));
    deadlock_board_join(&second, directory, 0, 0);
    ck_assert(!second.has_seat && deadlock_board_has_rivals(&first));
    deadlock_board_leave(&second);
    ck_assert(!deadlock_board_has_rivals(&first));
    join_and_die();
    ck_assert(!deadlock_board_has_rivals(&first));
}
END_TEST

START_TEST(a_job_starts_afresh_after_one_that_was_killed)
{
    join_and_die();
    char *verdict = NULL;
    deadlock_board_join(&second, directory, 0, 1);
    ck_assert_uint_eq(deadlock_board_read_announcement(&second, &verdict), 7);
    ck_assert_str_eq(verdict, "stuck");
    free(verdict);

    deadlock_board_join(&first, directory, 0, 0);
    ck_assert(first.has_seat && !deadlock_board_has_statement(&first, 0));
    ck_assert_uint_eq(deadlock_board_read_announcement(&first, &verdict), 0);
    ck_assert(deadlock_board_take_chair(&first));
}
END_TEST

START_TEST(one_rank_at_a_time_has_the_chair)
{
    deadlock_board_join(&first, directory, 0, 0);
    deadlock_board_join(&second, directory, 0, 1);
    ck_assert(deadlock_board_take_chair(&second) && !deadlock_board_take_chair(&first));
    ck_assert(!deadlock_board_withdraw(&first) && deadlock_board_withdraw(&second));
    ck_assert(deadlock_board_take_chair(&first));
    ck_assert(deadlock_board_claim_remark(&first, 5) && !deadlock_board_claim_remark(&second, 5));
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("board");
    tcase_add_checked_fixture(tests, make_directory, remove_directory);
    tcase_add_test(tests, a_second_holder_of_a_rank_is_a_rival_until_it_leaves);
    tcase_add_test(tests, a_job_starts_afresh_after_one_that_was_killed);
    tcase_add_test(tests, one_rank_at_a_time_has_the_chair);
    Suite *suite = suite_create("deadlock board");
    suite_add_tcase(suite, tests);
    return suite;
}
