// How ranks agree through the run directory, and what it refuses to write through.
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/run_directory/claim.h"
#include "common/run_directory/members.h"
#include "launcher/job/directory.h"
#include "launcher/support/child.h"
#include "launcher/support/files.h"
#include "tests/unit/unit.h"

static char scratch[] = "run_directory.XXXXXX";
static const struct launch_identity first_launch = {"job", "first\n"}, second_launch = {"job", "second\n"};

static void enter_scratch(void)
{
    ck_assert(mkdtemp(scratch) && chdir(scratch) == 0);
}

static void leave_scratch(void)
{
    const char *command[] = {"/bin/rm", "-r", scratch, NULL};
    ck_assert(chdir("..") == 0 && child_run((char *const *)command, false) == 0);
}

static const char *claimed(struct launch_identity launch, long rank)
{
    struct options options = {0};
    directory_claim(&options, launch, rank);
    return options.out_dir;
}

// Joins and departures come in any order, so the members may all have left several times over.
START_TEST(a_member_is_the_last_exactly_when_no_other_is_running)
{
    enum { RANKS = 200 };
    const char *directory = claimed(first_launch, 0);
    uint64_t seed = 1;
    long running[RANKS], running_count = 0;
    for (long joined = 0; joined < RANKS || running_count;) {
        if (joined < RANKS && (!running_count || test_random(&seed) % 2)) {
            ck_assert(members_join(directory, text_of("member %ld", joined)));
            running[running_count++] = joined++;
            continue;
        }
        long *place = &running[test_random(&seed) % running_count], rank = *place;
        *place = running[--running_count];
        ck_assert(!members_has_ended(directory, rank));
        ck_assert_int_eq(members_leave(directory, text_of("member %ld", rank), rank),
                         running_count ? DEPARTURE_OTHERS_REMAIN : DEPARTURE_LAST);
        ck_assert(members_has_ended(directory, rank));
    }
}
END_TEST

static int count_successes(void)
{
    int successes = 0;
    for (int status = 0; wait(&status) > 0;)
        successes += WIFEXITED(status) && WEXITSTATUS(status) == 0;
    return successes;
}

START_TEST(two_launches_that_race_get_a_directory_and_a_last_member_each)
{
    enum { RANKS = 13, PROCESSES = 2 * RANKS };
    for (int process = 0; process < PROCESSES; process++)
        if (fork() == 0)
            _exit(!members_join(claimed(process % 2 ? first_launch : second_launch, process / 2),
                                text_of("%d", process)));
    ck_assert_int_eq(count_successes(), PROCESSES);
    const char *directories[] = {claimed(second_launch, 0), claimed(first_launch, 0)};
    ck_assert_str_ne(directories[0], directories[1]);
    for (int process = 0; process < PROCESSES; process++)
        if (fork() == 0)
            _exit(members_leave(directories[process % 2], text_of("%d", process), process / 2) != DEPARTURE_LAST);
    ck_assert_int_eq(count_successes(), 2);
}
END_TEST

START_TEST(a_rank_that_runs_again_in_one_launch_gets_a_new_directory)
{
    const char *first = claimed(first_launch, 0);
    ck_assert(members_join(first, "one") && members_leave(first, "one", 0) == DEPARTURE_LAST);
    ck_assert_str_eq(claimed(first_launch, 1), first);
    ck_assert_str_eq(claimed(first_launch, 0), text_of("%s.1", first));
}
END_TEST

START_TEST(jobs_that_start_at_once_get_different_numbers)
{
    enum { JOBS = 12 };
    const char *directory = claimed(first_launch, 0);
    for (int job = 0; job < JOBS; job++)
        if (fork() == 0)
            _exit(!run_directory_add_job(directory, "token", "mpiexec ./app"));
    ck_assert_int_eq(count_successes(), JOBS);
    job_list jobs = run_directory_jobs(directory);
    ck_assert_int_eq(jobs.count, JOBS);
    for (size_t i = 0; i < jobs.count; i++)
        ck_assert_int_eq(jobs.items[i], i + 1);
    free(jobs.items);
}
END_TEST

START_TEST(no_write_follows_a_link)
{
    const char *directory = claimed(first_launch, 0);
    ck_assert(mkdir("private", S_IRWXU) == 0 && run_file_create(run_path("private", "thesis"), "precious"));
    struct run_path file = run_path(directory, "file"), folder = run_path(directory, "folder");
    ck_assert(symlink("../private/thesis", file.text) == 0 && symlink("../private", folder.text) == 0);
    const struct run_path targets[] = {file, run_path_in(folder, "thesis")};
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        ck_assert_int_lt(run_file_open(targets[i], O_WRONLY | O_TRUNC), 0);
        ck_assert(!run_file_append(targets[i], "spoilt") && !run_file_create(targets[i], "spoilt"));
        run_file_replace(targets[i], "spoilt", strlen("spoilt"));
        run_file_remove(targets[i]);
    }
    run_folder_destroy(folder);
    ck_assert_str_eq(file_text("private/thesis", NULL), "precious");
}
END_TEST

START_TEST(nobody_else_may_write_under_any_umask)
{
    umask(0);
    const char *directory = claimed(first_launch, 0);
    ck_assert(run_file_create(run_path(directory, "made"), "") && run_file_replace(run_path(directory, "put"), "", 0));
    static const char *const names[] = {".", "records", "records/launch", "made", "put"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct stat status;
        ck_assert_int_eq(stat(run_path(directory, "%s", names[i]).text, &status), 0);
        ck_assert_msg(!(status.st_mode & (S_IWGRP | S_IWOTH)), "%s has mode %o", names[i], status.st_mode);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("run directory");
    TCase *tests = tcase_create("run directory");
    tcase_set_timeout(tests, 60);
    tcase_add_checked_fixture(tests, enter_scratch, leave_scratch);
    tcase_add_test(tests, a_member_is_the_last_exactly_when_no_other_is_running);
    tcase_add_test(tests, two_launches_that_race_get_a_directory_and_a_last_member_each);
    tcase_add_test(tests, a_rank_that_runs_again_in_one_launch_gets_a_new_directory);
    tcase_add_test(tests, jobs_that_start_at_once_get_different_numbers);
    tcase_add_test(tests, no_write_follows_a_link);
    tcase_add_test(tests, nobody_else_may_write_under_any_umask);
    suite_add_tcase(suite, tests);
    return suite;
}
