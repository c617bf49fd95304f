// Signatures against a plain list of their basic types.
#include "runtime/tools/mpi/signature.h"
#include "tests/unit/unit.h"

enum { MOST_TYPES = 4096, BASIC_SIZE = 4 };

static const char *const names[] = {"MPI_INT", "MPI_FLOAT"};

struct model {
    uint8_t types[MOST_TYPES];
    size_t count;
};

static struct signature *random_signature(uint64_t *seed, int depth, struct model *model)
{
    if (!depth) {
        model->types[model->count] = test_random(seed) % 4 == 0;
        return signature_of_basic(names[model->types[model->count++]], BASIC_SIZE);
    }
    struct signature *signature = signature_new();
    for (uint64_t parts = 1 + test_random(seed) % 2; parts; parts--) {
        size_t first = model->count, count = 1 + test_random(seed) % 3;
        struct signature *inner = random_signature(seed, depth - 1, model);
        for (size_t length = model->count - first, i = 0; i < (count - 1) * length; i++)
            model->types[model->count++] = model->types[first + i];
        signature_append(signature, count, inner);
        signature_release(inner);
    }
    return signature;
}

START_TEST(a_message_fits_exactly_if_it_is_a_prefix)
{
    static struct model sent, room;
    uint64_t seed = _i;
    int fitting = 0;
    for (int round = 0; round < 300; round++) {
        sent.count = room.count = 0;
        struct signature *message = random_signature(&seed, round % 3, &sent);
        struct signature *receive = random_signature(&seed, round % 4, &room);
        size_t length = sent.count * (1 + test_random(&seed) % 3),
               capacity = room.count * (1 + test_random(&seed) % 20);
        bool is_prefix = length <= capacity;
        for (size_t i = 0; i < length; i++)
            is_prefix &= sent.types[i % sent.count] == room.types[i % room.count];
        struct digest digest = signature_digest(message, length * BASIC_SIZE);
        ck_assert_int_eq(digest_fits(&digest, receive, capacity * BASIC_SIZE),
                         is_prefix ? LIKENESS_SAME : LIKENESS_NONE);
        fitting += is_prefix;
        signature_release(message);
        signature_release(receive);
    }
    ck_assert_int_gt(fitting, 10);
}
END_TEST

static enum likeness likeness_of(const char *first, uint64_t first_size, const char *second, uint64_t second_size)
{
    struct signature *a = signature_of_basic(first, first_size), *b = signature_of_basic(second, second_size);
    struct digest digest = signature_digest(a, 24);
    enum likeness likeness = digest_fits(&digest, b, 24);
    signature_release(a);
    signature_release(b);
    return likeness;
}

START_TEST(basic_types_match_by_class_and_size)
{
    ck_assert_int_eq(likeness_of("MPI_LONG", 8, "MPI_INT64_T", 8), LIKENESS_SAME);
    ck_assert_int_eq(likeness_of("MPI_2INT", 8, "MPI_INTEGER", 4), LIKENESS_SAME);
    ck_assert_int_eq(likeness_of("MPI_DOUBLE_INT", 12, "MPI_BYTE", 1), LIKENESS_SAME);
    ck_assert_int_eq(likeness_of("renamed by the program", 8, "MPI_FLOAT", 4), LIKENESS_SAME);
    ck_assert_int_eq(likeness_of("MPI_INT", 4, "MPI_UNSIGNED", 4), LIKENESS_SIGNS_DIFFER);
    ck_assert_int_eq(likeness_of("MPI_INT", 4, "MPI_LONG", 8), LIKENESS_NONE);
    ck_assert_int_eq(likeness_of("MPI_CHAR", 1, "MPI_INT", 4), LIKENESS_NONE);
    ck_assert_int_eq(likeness_of("MPI_FLOAT_INT", 8, "MPI_INT", 4), LIKENESS_NONE);
}
END_TEST

START_TEST(a_huge_mixed_signature_is_small_and_readable)
{
    struct signature *pair = signature_of_basic("MPI_DOUBLE_INT", 12), *many = signature_new();
    signature_append(many, 1ULL << 40, pair);
    struct digest whole = signature_digest(many, 12ULL << 40), two = signature_digest(pair, 24);
    ck_assert_int_eq(digest_fits(&whole, pair, 12ULL << 40), LIKENESS_SAME);
    ck_assert_str_eq(digest_text(&two).text, "2 x {1 MPI_DOUBLE, 1 MPI_INT}, 24 bytes");
    ck_assert_str_eq(digest_text(&whole).text,
                     "1 x {1 MPI_DOUBLE, 1 MPI_INT, 1 MPI_DOUBLE, ...}, 13194139533312 bytes");
    signature_release(pair);
    signature_release(many);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("signature");
    tcase_add_loop_test(tests, a_message_fits_exactly_if_it_is_a_prefix, 0, 10);
    tcase_add_test(tests, basic_types_match_by_class_and_size);
    tcase_add_test(tests, a_huge_mixed_signature_is_small_and_readable);
    Suite *suite = suite_create("signature");
    suite_add_tcase(suite, tests);
    return suite;
}
