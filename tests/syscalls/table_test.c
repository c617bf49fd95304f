// The table of system calls is whole, and its rows make sense.
#include <string.h>

#include "runtime/tools/memcheck/syscalls/shapes.h"
#include "tests/unit/unit.h"

static const struct {
    const char *name;
    long number;
} header_calls[] = {
#include "header_calls.inc"
};

START_TEST(every_call_in_the_kernel_headers_has_a_row)
{
    syscall_table_start();
    ck_assert_uint_gt(COUNT_OF(header_calls), 300);
    for (size_t i = 0; i < COUNT_OF(header_calls); i++) {
        const struct syscall_row *row = syscall_row(header_calls[i].number);
        ck_assert_msg(row, "%s has no row", header_calls[i].name);
        // A call that stands for another is named after it, as ugetrlimit is.
        if (row->number == header_calls[i].number)
            ck_assert_str_eq(row->name, header_calls[i].name);
        else
            ck_assert_ptr_nonnull(strstr(header_calls[i].name, row->name));
    }
}
END_TEST

static size_t append_arguments(const struct argument **all, size_t count, const struct argument *arguments)
{
    for (size_t i = 0; i < MAX_ARGUMENTS && arguments[i].name; i++)
        all[count++] = &arguments[i];
    return count;
}

static void check_arguments(const struct syscall_row *row, const struct command *command)
{
    const struct argument *all[2 * MAX_ARGUMENTS];
    size_t count = append_arguments(all, 0, row->arguments);
    if (command)
        count = append_arguments(all, count, command->arguments);
    ck_assert_msg(count <= MAX_ARGUMENTS, "%s has too many arguments", row->name);
    for (size_t i = 0; i < count; i++) {
        size_t position = all[i]->count;
        ck_assert_msg(!position || (position <= count && all[position - 1]->width && !all[position - 1]->shape),
                      "the length of %s(%s) is not an integer argument", row->name, all[i]->name);
    }
}

static void check_distinct(const struct command *commands)
{
    for (const struct command *command = commands; command && command->name; command++)
        ck_assert_msg(command_find(commands, command->value) == command, "%s is listed twice", command->name);
}

START_TEST(lengths_name_integers_and_commands_are_distinct)
{
    syscall_table_start();
    check_distinct(ioctl_commands);
    for (long number = 0; number < 1024; number++) {
        const struct syscall_row *row = syscall_row(number);
        if (!row)
            continue;
        check_arguments(row, NULL);
        check_distinct(row->commands);
        for (const struct command *command = row->commands; command && command->name; command++) {
            check_arguments(row, command);
            ck_assert_msg((command->value & row->selector_mask) == command->value, "%s is never chosen", command->name);
        }
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("syscall_table");
    TCase *tests = tcase_create("syscall_table");
    tcase_add_test(tests, every_call_in_the_kernel_headers_has_a_row);
    tcase_add_test(tests, lengths_name_integers_and_commands_are_distinct);
    suite_add_tcase(suite, tests);
    return suite;
}
