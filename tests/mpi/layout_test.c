// Layouts against a plain list of the bytes in the type map. The cases compare them with real libraries.
#include "runtime/tools/mpi/layout.h"
#include "tests/unit/unit.h"

enum { MOST_BYTES = 1 << 14 };

struct bytes {
    int64_t offsets[MOST_BYTES];
    int64_t count;
};

static const struct mpi_constants constants;

static struct layout *make(enum type_shape shape, int64_t size, int64_t extent, const int64_t numbers[3],
                           struct layout *inner)
{
    return layout_make(&(struct type_facts){shape, size, extent, numbers, &inner, 3, inner != NULL, "MPI_BYTE"},
                       &constants);
}

static struct layout *basic(int64_t size)
{
    return make(SHAPE_BASIC, size, size, (int64_t[]){0, size, CONTENT_TYPED}, NULL);
}

static bool list_run(void *context, uint64_t start, uint64_t length, enum content content)
{
    (void)content;
    struct bytes *bytes = context;
    for (uint64_t i = 0; i < length; i++)
        bytes->offsets[bytes->count++] = (int64_t)(start + i);
    return true;
}

static int64_t pick(uint64_t *seed, int64_t low, int64_t high)
{
    return low + (int64_t)(test_random(seed) % (high - low + 1));
}

START_TEST(nested_vectors_walk_their_type_map_in_order)
{
    static struct bytes expected, inner, walked;
    uint64_t seed = _i;
    struct layout *layout = basic(2);
    expected = (struct bytes){{0, 1}, 2};
    for (int depth = 0; depth < 3; depth++) {
        int64_t count = pick(&seed, 1, 3), length = pick(&seed, 1, 3), step = layout->extent;
        int64_t stride = pick(&seed, 0, 1) ? length * step : pick(&seed, -40, 40);
        inner = expected;
        expected.count = 0;
        for (int64_t block = 0; block < count; block++)
            for (int64_t element = 0; element < length; element++)
                for (int64_t i = 0; i < inner.count; i++)
                    expected.offsets[expected.count++] = block * stride + element * step + inner.offsets[i];
        int64_t extent = pick(&seed, 0, 1) ? expected.count : pick(&seed, -20, 60);
        layout = make(SHAPE_HVECTOR, expected.count, extent, (int64_t[]){count, length, stride}, layout);
    }

    const int64_t base = 1 << 20;
    walked.count = 0;
    layout_walk(layout, base, 2, list_run, &walked);
    ck_assert_int_eq(walked.count, 2 * expected.count);
    struct extent tight = {UINT64_MAX, 0}, span = layout_span(layout, base, 2);
    for (int64_t i = 0; i < walked.count; i++) {
        int64_t element = i >= expected.count;
        if (walked.offsets[i] != base + element * layout->extent + expected.offsets[i - element * expected.count])
            ck_abort_msg("byte %ld is out of place", i);
        tight = (struct extent){min_u64(tight.start, walked.offsets[i]), max_u64(tight.end, walked.offsets[i] + 1)};
    }
    ck_assert_uint_eq(span.start, tight.start);
    ck_assert_uint_eq(span.end, tight.end);
    layout_release(layout);
}
END_TEST

static bool covers_a_byte_twice(const struct layout *layout, uint64_t count)
{
    static struct bytes walked;
    bool is_covered[MOST_BYTES] = {0};
    walked.count = 0;
    layout_walk(layout, MOST_BYTES / 2, count, list_run, &walked);
    for (int64_t i = 0; i < walked.count; i++) {
        if (is_covered[walked.offsets[i]])
            return true;
        is_covered[walked.offsets[i]] = true;
    }
    return false;
}

START_TEST(overlap_is_found_exactly_whatever_was_asked_before)
{
    uint64_t seed = _i;
    for (int round = 0; round < 500; round++) {
        struct layout *layout = basic(2);
        for (int64_t depth = pick(&seed, 1, 2); depth > 0; depth--) {
            int64_t numbers[3] = {pick(&seed, 1, 3), pick(&seed, 1, 2), pick(&seed, -40, 40)};
            int64_t extent = pick(&seed, 0, 1) ? pick(&seed, -6, 6) : pick(&seed, -90, 90);
            layout = make(SHAPE_HVECTOR, numbers[0] * numbers[1] * layout->size, extent, numbers, layout);
        }
        for (int question = 0; question < 4; question++) {
            int64_t count = pick(&seed, 1, 12), offset;
            ck_assert_int_eq(layout_overlaps_itself(layout, count, &offset), covers_a_byte_twice(layout, count));
        }
        layout_release(layout);
    }
}
END_TEST

START_TEST(a_huge_vector_is_one_part)
{
    const int64_t count = 1LL << 36;
    struct layout *layout = make(SHAPE_VECTOR, count * 16, count * 24 - 8, (int64_t[]){count, 2, 3}, basic(8));
    ck_assert_uint_eq(layout->parts.count, 1);
    ck_assert_ptr_null(layout->parts.items[0].inner);
    ck_assert_int_eq(layout->high, count * 24 - 8);
    layout_release(layout);
}
END_TEST

START_TEST(a_type_that_decodes_to_the_wrong_size_is_not_trusted)
{
    struct layout *layout = make(SHAPE_CONTIGUOUS, 20, 20, (int64_t[]){4, 0, 0}, basic(4));
    ck_assert_uint_eq(layout->parts.count, 0);
    ck_assert_int_eq(layout->size, 20);
    layout_release(layout);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("layout");
    tcase_add_loop_test(tests, nested_vectors_walk_their_type_map_in_order, 0, 200);
    tcase_add_loop_test(tests, overlap_is_found_exactly_whatever_was_asked_before, 0, 10);
    tcase_add_test(tests, a_huge_vector_is_one_part);
    tcase_add_test(tests, a_type_that_decodes_to_the_wrong_size_is_not_trusted);
    Suite *suite = suite_create("layout");
    suite_add_tcase(suite, tests);
    return suite;
}
