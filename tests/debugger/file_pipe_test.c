// Both ends of a file pipe, in one process.
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/run_directory/file_pipe.h"
#include "tests/unit/unit.h"

static struct file_pipe near, far;
static char frame[FILE_PIPE_LARGEST_FRAME];

static void connect_ends(void)
{
    int there = memfd_create("there", 0), back = memfd_create("back", 0);
    file_pipe_start(&near, back, there, 100);
    file_pipe_start(&far, there, back, 100);
}

START_TEST(random_sizes_arrive_in_order_and_then_the_end)
{
    static char sent[3 << 20];
    uint64_t seed = 6;
    size_t sent_size = 0, received = 0;
    connect_ends();
    for (size_t i = 0; i < sizeof sent; i++)
        sent[i] = (char)test_random(&seed);
    while (far.state == FILE_PIPE_OPEN) {
        size_t size = min_u64(test_random(&seed) % (2UL * FILE_PIPE_LARGEST_FRAME), sizeof sent - sent_size);
        file_pipe_send(&near, sent + sent_size, size);
        file_pipe_beat(&near);
        if ((sent_size += size) == sizeof sent)
            file_pipe_hang_up(&near);
        size = file_pipe_receive(&far, frame);
        ck_assert(!memcmp(frame, sent + received, size));
        received += size;
    }
    ck_assert_uint_eq(received, sizeof sent);
    ck_assert_int_eq(far.state, FILE_PIPE_CLOSED);
}
END_TEST

START_TEST(a_frame_whose_bytes_lag_behind_its_size_waits_for_them)
{
    connect_ends();
    file_pipe_send(&near, "abc", 3);
    off_t last = lseek(near.out, 0, SEEK_CUR) - 1;
    ck_assert_int_eq(pwrite(near.out, "", 1, last), 1);
    ck_assert_uint_eq(file_pipe_receive(&far, frame), 0);
    ck_assert_int_eq(pwrite(near.out, "c", 1, last), 1);
    ck_assert_uint_eq(file_pipe_receive(&far, frame), 3);
}
END_TEST

START_TEST(a_full_disk_breaks_the_pipe)
{
    connect_ends();
    near.out = open("/dev/full", O_WRONLY);
    file_pipe_send(&near, "abc", 3);
    ck_assert_int_eq(near.state, FILE_PIPE_BROKEN);
    ck_assert_int_eq(near.error, ENOSPC);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("file pipe");
    TCase *tests = tcase_create("file pipe");
    tcase_set_timeout(tests, 60);
    tcase_add_test(tests, random_sizes_arrive_in_order_and_then_the_end);
    tcase_add_test(tests, a_frame_whose_bytes_lag_behind_its_size_waits_for_them);
    tcase_add_test(tests, a_full_disk_breaks_the_pipe);
    suite_add_tcase(suite, tests);
    return suite;
}
