// Appending to files that fill up, and to pipes that close.
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "runtime/core/process.h"
#include "runtime/findings/sink.h"
#include "tests/unit/unit.h"

int descriptor_protect(int descriptor)
{
    return descriptor;
}

void descriptor_release(int descriptor)
{
    close(descriptor);
}

static void limit_file_size(rlim_t size)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = min_u64(size, limit.rlim_max);
    setrlimit(RLIMIT_FSIZE, &limit);
}

START_TEST(a_file_is_always_a_prefix_and_catches_up_when_there_is_room)
{
    static char all[20000];
    static char found[sizeof all];
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof all; i++)
        all[i] = (char)test_random(&seed);
    struct sink sink = {0};
    sink_append(&sink, all, 100);
    sink_attach(&sink, memfd_create("sink", 0));
    unsigned failures = 0;
    for (size_t appended = 100; appended < sizeof all;) {
        size_t size = min_u64(test_random(&seed) % 200, sizeof all - appended);
        limit_file_size(appended + size < sizeof all ? test_random(&seed) % (appended + 2 * size + 1) : RLIM_INFINITY);
        sink_append(&sink, all + appended, size);
        limit_file_size(RLIM_INFINITY);
        appended += size;
        failures += sink.error == EFBIG;
        ssize_t in_file = pread(sink.descriptor, found, sizeof found, 0);
        ck_assert_uint_eq(in_file + sink.waiting.count, appended);
        ck_assert(!memcmp(found, all, in_file));
    }
    ck_assert_uint_gt(failures, 10);
    ck_assert_uint_eq(sink.waiting.count, 0);
}
END_TEST

START_TEST(a_closed_pipe_raises_no_signal)
{
    int ends[2];
    ck_assert(!pipe(ends) && !close(ends[0]));
    struct sink sink = {0};
    sink_attach(&sink, ends[1]);
    sink_append(&sink, "lost", 4);
    ck_assert_int_eq(sink.error, EPIPE);
}
END_TEST

START_TEST(what_was_taken_back_goes_to_the_next_file)
{
    struct sink sink = {0};
    sink_attach(&sink, memfd_create("first", 0));
    sink_append(&sink, "one ", 4);
    sink_take_back(&sink);
    sink_append(&sink, "two", 3);
    sink_attach(&sink, memfd_create("second", 0));
    char found[16] = "";
    ck_assert_int_eq(pread(sink.descriptor, found, sizeof found, 0), 7);
    ck_assert_str_eq(found, "one two");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("sink");
    TCase *tests = tcase_create("sink");
    tcase_add_test(tests, a_file_is_always_a_prefix_and_catches_up_when_there_is_room);
    tcase_add_test(tests, a_closed_pipe_raises_no_signal);
    tcase_add_test(tests, what_was_taken_back_goes_to_the_next_file);
    suite_add_tcase(suite, tests);
    return suite;
}
