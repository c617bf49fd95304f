// How ranks agree through the run directory.
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launcher/job/run_directory.h"
#include "launcher/support/files.h"
#include "tests/unit/unit.h"

static char scratch[] = "run_directory.XXXXXX";
static const struct launch_identity first_launch = {"job", "first\n"}, second_launch = {"job", "second\n"};

static void enter_scratch(void)
{
    ck_assert(mkdtemp(scratch) && chdir(scratch) == 0);
}

// It also shows that no mark is left over.
static void leave_scratch(void)
{
    ck_assert(chdir("..") == 0 && rmdir(scratch) == 0);
}

static void remove_run(struct run_directory directory)
{
    directory.is_new = true;
    ck_assert(run_directory_remove_if_unused(&directory));
}

START_TEST(only_the_last_rank_to_arrive_wins_in_any_order)
{
    struct run_directory run = run_directory_open(NULL, first_launch, 0);
    uint64_t seed = 1;
    for (long size = 1; size <= 40; size++) {
        long order[40] = {0};
        for (long i = 0; i < size; i++) {
            long other = (long)(test_random(&seed) % (i + 1));
            order[i] = order[other];
            order[other] = i;
        }
        for (long i = 0; i < size; i++)
            ck_assert_int_eq(run_directory_arrive(run.path, order[i], size), i == size - 1);
    }
    remove_run(run);
}
END_TEST

START_TEST(two_launches_that_race_get_a_directory_and_a_winner_each)
{
    enum { RANKS = 13 };
    for (int process = 0; process < 2 * RANKS; process++) {
        if (fork() == 0) {
            struct run_directory run =
                run_directory_open(NULL, process % 2 ? first_launch : second_launch, process / 2);
            _exit(run_directory_arrive(run.path, process / 2, RANKS));
        }
    }
    int winners = 0;
    for (int status = 0; wait(&status) > 0;)
        winners += WEXITSTATUS(status);
    ck_assert_int_eq(winners, 2);
    struct run_directory first = run_directory_open(NULL, first_launch, 0);
    struct run_directory second = run_directory_open(NULL, second_launch, 0);
    ck_assert_str_ne(first.path, second.path);
    remove_run(first);
    remove_run(second);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("run directory");
    TCase *tests = tcase_create("run directory");
    tcase_set_timeout(tests, 60);
    tcase_add_checked_fixture(tests, enter_scratch, leave_scratch);
    tcase_add_test(tests, only_the_last_rank_to_arrive_wins_in_any_order);
    tcase_add_test(tests, two_launches_that_race_get_a_directory_and_a_winner_each);
    suite_add_tcase(suite, tests);
    return suite;
}
