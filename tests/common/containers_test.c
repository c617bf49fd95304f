// The shared hash table and arena.
#include <string.h>

#include "common/containers/arena.h"
#include "common/containers/map.h"
#include "tests/unit/unit.h"

START_TEST(map_agrees_with_an_array_through_puts_and_removals)
{
    enum { KEYS = 500 };
    uint64_t expected[KEYS] = {0}, seed = 1;
    struct map map = {0};
    for (int step = 0; step < 20000; step++) {
        uint64_t key = test_random(&seed) % KEYS, other = test_random(&seed) % KEYS;
        expected[key] = test_random(&seed) % 3;
        if (expected[key])
            map_put(&map, key << 12, expected[key]);
        else
            map_remove(&map, key << 12);
        ck_assert_uint_eq(map_get(&map, other << 12), expected[other]);
    }
    size_t count = 0;
    for (size_t key = 0; key < KEYS; key++)
        count += expected[key] != 0;
    ck_assert_uint_eq(map.count, count);
    map_clear(&map);
}
END_TEST

START_TEST(arena_objects_are_zeroed_aligned_and_apart)
{
    struct arena arena = {0};
    const size_t sizes[] = {1, 7, 100000, 300000, 24, 200000};
    uint8_t *objects[COUNT_OF(sizes)];
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        objects[i] = arena_alloc(&arena, sizes[i]);
        ck_assert_uint_eq((uintptr_t)objects[i] % 8, 0);
        ck_assert_uint_eq(objects[i][0] | objects[i][sizes[i] - 1], 0);
        memset(objects[i], (int)i + 1, sizes[i]);
    }
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        ck_assert(objects[i][0] == i + 1 && objects[i][sizes[i] - 1] == i + 1);
    arena_clear(&arena);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("containers");
    TCase *cases = tcase_create("containers");
    tcase_add_test(cases, map_agrees_with_an_array_through_puts_and_removals);
    tcase_add_test(cases, arena_objects_are_zeroed_aligned_and_apart);
    suite_add_tcase(suite, cases);
    return suite;
}
