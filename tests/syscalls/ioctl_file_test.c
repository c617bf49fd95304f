// Reading descriptions of ioctl requests.
#include <stdlib.h>
#include <string.h>

#include "common/formats/ioctl_file.h"
#include "tests/unit/scratch_file.h"

static struct ioctl_descriptions set;

static char *load(const char *text)
{
    return ioctl_file_load(&set, scratch_file(text, strlen(text)));
}

static void assert_range(const struct ioctl_range *range, struct ioctl_range wanted)
{
    ck_assert(range->is_write == wanted.is_write && range->is_indirect == wanted.is_indirect);
    ck_assert_uint_eq(range->size_width, wanted.size_width);
    ck_assert_uint_eq(range->offset, wanted.offset);
    ck_assert_uint_eq(range->size, wanted.size);
}

START_TEST(every_form_of_range_is_read)
{
    ck_assert_pstr_eq(load("# GPU\r\n0x30000001\tname=INIT device=/dev/gpu* reads=010 writes=0x8:4  "
                           "writes=*16:u32@24 # why\r\n\r\n75"),
                      NULL);
    ck_assert_uint_eq(set.entries.count, 2);
    const struct ioctl_description *first = &set.entries.items[0];
    ck_assert_uint_eq(first->request, 0x30000001);
    ck_assert_str_eq(first->name, "INIT");
    ck_assert_str_eq(first->device, "/dev/gpu*");
    ck_assert_uint_eq(first->ranges.count, 3);
    assert_range(&first->ranges.items[0], (struct ioctl_range){.size = 10});
    assert_range(&first->ranges.items[1], (struct ioctl_range){.is_write = true, .offset = 8, .size = 4});
    assert_range(&first->ranges.items[2], (struct ioctl_range){true, true, 4, 16, 24});
    ck_assert_uint_eq(set.entries.items[1].request, 75);
    ck_assert_uint_eq(set.entries.items[1].ranges.count, 0);
}
END_TEST

static const char *const faults[][2] = {
    {"\nUVM_INIT reads=8", ":2: expected a request's"},
    {"0x100000000", ":1: expected a request's"},
    {"1 read=8", ":1: expected name="},
    {"1 reads=-8", ":1: '-8' is no range"},
    {"1 reads=*8", ":1: '*8' is no range"},
    {"1 writes=8:", ":1: '8:' is no range"},
    {"1 writes=8k", ":1: '8k' is no range"},
    {"1 name=a name=b", ":1: 'name=b' needs one value"},
};

START_TEST(a_fault_is_named_by_its_line)
{
    char *error = load(faults[_i][0]);
    ck_assert_msg(error && strstr(error, faults[_i][1]), "%s", error);
    free(error);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("ioctl_file");
    TCase *tests = tcase_create("ioctl_file");
    tcase_add_test(tests, every_form_of_range_is_read);
    tcase_add_loop_test(tests, a_fault_is_named_by_its_line, 0, COUNT_OF(faults));
    suite_add_tcase(suite, tests);
    return suite;
}
