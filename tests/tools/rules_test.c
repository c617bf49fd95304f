// The debug build's checks stop at a broken rule, and only then.
#define MPIGRIND_CHECK_RULES 1

#include <signal.h>

#include "runtime/core/lock.h"
#include "tests/unit/unit.h"

static struct lock outer = RECURSIVE_LOCK_INITIALIZER(LOCK_MPI), inner = LOCK_INITIALIZER(LOCK_MODULES),
                   world = LOCK_INITIALIZER(LOCK_WORLD);

START_TEST(locks_may_be_taken_in_order_and_a_recursive_one_again)
{
    lock_acquire(&world);
    rules_require_no_lock("a nested stop");
    lock_acquire(&outer);
    lock_acquire(&inner);
    lock_acquire(&outer);
    lock_release(&outer);
    lock_release(&inner);
    lock_release(&outer);
    rules_require_no_lock("a nested stop");
    rules_require_host_context("a stop");
    ck_assert_int_eq(pthread_mutex_trylock(&inner.mutex), 0);
}
END_TEST

START_TEST(a_lock_out_of_order_aborts)
{
    lock_acquire(&inner);
    lock_acquire(&outer);
}
END_TEST

START_TEST(taking_a_plain_lock_twice_aborts_instead_of_hanging)
{
    lock_acquire(&inner);
    lock_acquire(&inner);
}
END_TEST

START_TEST(stopping_the_world_with_a_lock_held_aborts)
{
    lock_acquire(&inner);
    rules_require_no_lock("a stop");
}
END_TEST

START_TEST(host_code_in_a_hook_aborts)
{
    rules_entered(false);
    rules_require_host_context("a stop");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("rules");
    TCase *tests = tcase_create("rules");
    tcase_add_test(tests, locks_may_be_taken_in_order_and_a_recursive_one_again);
    tcase_add_test_raise_signal(tests, a_lock_out_of_order_aborts, SIGABRT);
    tcase_add_test_raise_signal(tests, taking_a_plain_lock_twice_aborts_instead_of_hanging, SIGABRT);
    tcase_add_test_raise_signal(tests, stopping_the_world_with_a_lock_held_aborts, SIGABRT);
    tcase_add_test_raise_signal(tests, host_code_in_a_hook_aborts, SIGABRT);
    suite_add_tcase(suite, tests);
    return suite;
}
