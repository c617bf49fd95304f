// The allocator: blocks never meet, their shadow is exact, and freed ones wait their turn.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/services/shadow/shadow.h"
#include "runtime/tools/memcheck/heap/heap.h"
#include "runtime/tools/memcheck/heap/span.h"
#include "runtime/tools/memcheck/memcheck.h"
#include "tests/memcheck/stand_ins.h"
#include "tests/unit/unit.h"

enum { RED_ZONE = 16, MEBIBYTE = 1 << 20 };

static uint64_t allocate(struct heap_arena *arena, uint64_t size)
{
    struct heap_block block = {.size = size, .allocated = 1};
    return heap_allocate(arena, &block, HEAP_ALIGNMENT, false) ? block.start : 0;
}

static uint64_t allocate_filled(struct heap_arena *arena, uint64_t size)
{
    uint64_t start = allocate(arena, size);
    if (!start)
        abort();
    memset((void *)start, 1, size);
    shadow_define(start, size);
    return start;
}

static bool is_all(const void *bytes, uint64_t size, uint8_t value)
{
    return !size || (*(const uint8_t *)bytes == value && !memcmp(bytes, (const char *)bytes + 1, size - 1));
}

static bool has_red_zones(const struct heap_block *block)
{
    return is_all(shadow_of(block->start - RED_ZONE), RED_ZONE, SHADOW_NO_ACCESS) &&
           is_all(shadow_of(block->start + block->size), RED_ZONE, SHADOW_NO_ACCESS);
}

static bool make_block(struct heap_arena *arena, uint64_t *seed, struct heap_block *block)
{
    uint64_t alignment = test_random(seed) % 8 ? 1 : 1ULL << test_random(seed) % 19;
    unsigned size_bits = test_random(seed) % (test_random(seed) % 16 ? 12 : 22);
    bool zeroed = test_random(seed) % 4 == 0;
    *block = (struct heap_block){.size = test_random(seed) % (1 << size_bits), .allocated = test_random(seed)};
    if (!(alignment == 1 && heap_try_allocate(arena, block, zeroed)) && !heap_allocate(arena, block, alignment, zeroed))
        return false;
    bool is_right = block->start % max_u64(alignment, HEAP_ALIGNMENT) == 0 && has_red_zones(block) &&
                    is_all(shadow_of(block->start), block->size, zeroed ? 0 : SHADOW_UNDEFINED) &&
                    (!zeroed || is_all((void *)block->start, block->size, 0));
    memset((void *)block->start, (uint8_t)block->allocated, block->size);
    return is_right;
}

static bool drop_block(const struct heap_block *block)
{
    struct heap_block found, near;
    return is_all((void *)block->start, block->size, block->allocated) && has_red_zones(block) &&
           heap_find(block->start, &found) && found.size == block->size && found.allocated == block->allocated &&
           heap_find_near(block->start + block->size, &near) && near.start == block->start &&
           !heap_free(block->start + 1, 2) &&
           !heap_try_free(&(struct heap_block){.start = block->start}, 2, FAMILY_NEW, HEAP_ANY_SIZE) &&
           !heap_try_free(&(struct heap_block){.start = block->start}, 2, FAMILY_MALLOC, block->size + 1) &&
           (heap_try_free(&(struct heap_block){.start = block->start}, 2, FAMILY_MALLOC, block->size) ||
            heap_free(block->start, 2));
}

// Returns NULL if all went well.
static void *churn(void *first_seed)
{
    enum { BLOCKS = 500 };
    uint64_t seed = (uint64_t)first_seed;
    struct heap_block blocks[BLOCKS] = {0};
    struct heap_arena *arena = heap_arena_join();
    for (int round = 0; round < 20000; round++) {
        struct heap_block *block = &blocks[test_random(&seed) % BLOCKS];
        if ((block->start && !drop_block(block)) || !make_block(arena, &seed, block))
            return arena;
    }
    for (int i = 0; i < BLOCKS; i++)
        if (blocks[i].start && !drop_block(&blocks[i]))
            return arena;
    return NULL;
}

START_TEST(blocks_stay_apart_under_threads)
{
    static const long volumes[] = {0, 100000, 20000000};
    process.options.freelist_volume = volumes[_i];
    pthread_t threads[3];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_create(&threads[i], NULL, churn, (void *)(i + 1));
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *failure;
        pthread_join(threads[i], &failure);
        ck_assert_ptr_null(failure);
    }
    struct heap_totals totals = heap_totals();
    ck_assert_uint_eq(totals.allocations, 60000);
    ck_assert_uint_eq(totals.frees, totals.allocations);
    ck_assert_uint_eq(totals.bytes_freed, totals.bytes_allocated);
}

START_TEST(a_freed_block_waits_for_the_volume)
{
    uint64_t size = _i ? 600000 : 100, rounds = 0;
    process.options.freelist_volume = (long)(30 * size);
    struct heap_arena *arena = heap_arena_join();
    uint64_t first = allocate(arena, size);
    ck_assert(heap_free(first, 2));
    ck_assert(!heap_free(first, 3));
    struct heap_block block;
    ck_assert(heap_find_near(first + 5, &block) && block.is_freed && block.freed == 2 && block.allocated == 1);
    ck_assert(is_all(shadow_of(first), size, SHADOW_NO_ACCESS));
    for (; heap_find_near(first + 5, &block) && block.start == first && block.freed == 2 && rounds < 100; rounds++) {
        uint64_t start = allocate(arena, size);
        ck_assert(start != first && shadow_find_unaddressable(first, size) == 0);
        shadow_define(start, size);
        heap_free(start, 3);
    }
    ck_assert_uint_eq(rounds, 30);
}

START_TEST(empty_slabs_serve_other_sizes)
{
    static uint64_t starts[2000];
    process.options.freelist_volume = 0;
    struct heap_arena *arena = heap_arena_join();
    for (uint64_t size = 4000; size > 500; size -= 100) {
        for (size_t i = 0; i < COUNT_OF(starts); i++)
            starts[i] = allocate(arena, size);
        for (size_t i = 0; i < COUNT_OF(starts); i++)
            heap_free(starts[i], 2);
    }
    ck_assert_uint_le(space_in_use, 16ULL * MEBIBYTE);
}

START_TEST(untouched_blocks_take_no_memory)
{
    struct heap_arena *arena = heap_arena_join();
    uint64_t before = resident_bytes();
    for (int i = 0; i < 10; i++)
        ck_assert(heap_free(allocate(arena, (i % 2 ? 2000ULL : 30ULL) * MEBIBYTE), 2));
    ck_assert_uint_lt(resident_bytes() - before, 24ULL * MEBIBYTE);
}

START_TEST(many_blocks_that_are_barely_touched_take_little_memory)
{
    enum { BLOCKS = 22000 };
    static const uint64_t sizes[] = {300000, 100000, 40000};
    struct heap_arena *arena = heap_arena_join();
    uint64_t before = resident_bytes(), size = sizes[_i], start = 0;
    for (int i = 0; i < BLOCKS; i++)
        shadow_define(start = allocate(arena, size), 8);
    ck_assert_uint_lt(resident_bytes() - before, BLOCKS * PAGE + 24ULL * MEBIBYTE);
    ck_assert(has_red_zones(&(struct heap_block){.start = start, .size = size}));
    ck_assert(is_all(shadow_of(start + 8), size - 8, SHADOW_UNDEFINED));
}

START_TEST(middling_blocks_that_come_and_go_return_to_slabs)
{
    struct heap_arena *arena = heap_arena_join();
    uint64_t size = 60000, start;
    do
        start = allocate_filled(arena, size);
    while (!span_at(start)->is_large && space_in_use < 100ULL * MEBIBYTE);
    ck_assert(span_at(start)->is_large && heap_free(start, 2));
    ck_assert(!span_at(allocate(arena, size))->is_large);
}

START_TEST(large_blocks_in_quarantine_take_no_memory)
{
    struct heap_arena *arena = heap_arena_join();
    uint64_t before = resident_bytes(), size = 500000;
    for (int i = 0; i < 100; i++)
        heap_free(allocate_filled(arena, size), 2);
    ck_assert_uint_lt(resident_bytes() - before, 8ULL * MEBIBYTE);
}

START_TEST(the_old_copies_of_a_growing_array_take_no_memory)
{
    struct heap_arena *arena = heap_arena_join();
    uint64_t before = resident_bytes(), old = 0, size = 200000;
    for (; size < 5ULL * MEBIBYTE; size += size / 6) {
        uint64_t start = allocate_filled(arena, size);
        heap_free(old, 2);
        old = start;
    }
    ck_assert_uint_lt(resident_bytes() - before, 5 * size);
}

START_TEST(idle_pages_go_back_and_their_block_is_still_known)
{
    struct heap_arena *arena = heap_arena_join();
    uint64_t before = resident_bytes(), size = 10ULL * MEBIBYTE, start = allocate_filled(arena, size);
    heap_free(start, 2);
    heap_purge();
    ck_assert_uint_gt(resident_bytes() - before, size);
    heap_purge();
    ck_assert_uint_lt(resident_bytes() - before, size / 2);
    struct heap_block block;
    ck_assert(heap_find_near(start + size / 2, &block) && block.start == start && block.is_freed);
    ck_assert_uint_eq(shadow_find(start + size / 2, size / 2, SHADOW_NO_READ), 0);
}

START_TEST(a_slow_quarantine_gives_back_shadow_but_keeps_contents)
{
    enum { SIZE = 1500, COUNT = 8000, SURVIVOR = COUNT / 2, REOPENED = COUNT / 4 };
    static uint64_t starts[COUNT];
    struct heap_arena *arena = heap_arena_join();
    for (size_t i = 0; i < COUNT; i++)
        starts[i] = allocate_filled(arena, SIZE);
    for (size_t i = 0; i < COUNT; i++)
        ck_assert(i == SURVIVOR || heap_free(starts[i], 2));
    shadow_fill(starts[REOPENED], SIZE, 0);
    uint64_t before = resident_bytes();
    heap_purge();
    ck_assert_uint_gt(resident_bytes(), before - MEBIBYTE);
    heap_purge();
    ck_assert_uint_lt(resident_bytes(), before - SIZE * COUNT * 3 / 4);
    for (size_t i = 0; i < COUNT; i++)
        ck_assert(is_all((void *)starts[i], SIZE, 1) &&
                  is_all(shadow_of(starts[i]), SIZE, i == SURVIVOR || i == REOPENED ? 0 : SHADOW_NO_ACCESS));
}

START_TEST(arrays_of_several_sizes_in_turn_come_to_keep_their_pages)
{
    struct heap_arena *arena = heap_arena_join();
    uint64_t fresh_spans = 0;
    for (int round = 0; round < 10; round++) {
        fresh_spans = 0;
        for (uint64_t size = MEBIBYTE; size <= 4ULL * MEBIBYTE; size += MEBIBYTE) {
            uint64_t start = allocate_filled(arena, size);
            fresh_spans += span_at(start)->is_fresh;
            heap_free(start, 2);
        }
    }
    ck_assert_uint_eq(fresh_spans, 0);
}

START_TEST(arrays_of_ever_new_sizes_stay_near_their_peak)
{
    struct heap_arena *arena = heap_arena_join();
    struct heap_block blocks[3] = {0};
    uint64_t seed = 1, before = resident_bytes(), most = 0, largest = 4ULL * MEBIBYTE;
    for (int round = 0; round < 300; round++) {
        struct heap_block *block = &blocks[round % COUNT_OF(blocks)];
        ck_assert(!block->start || drop_block(block));
        *block = (struct heap_block){.size = largest / 20 + test_random(&seed) % largest, .allocated = 1};
        bool zeroed = round % 2;
        ck_assert(heap_allocate(arena, block, HEAP_ALIGNMENT, zeroed));
        const struct span *span = span_at(block->start);
        uint64_t end = block->start + block->size;
        ck_assert(is_all(shadow_of(block->start), block->size, zeroed ? 0 : SHADOW_UNDEFINED));
        ck_assert(is_all(shadow_of(end), span->start + span->size - end, SHADOW_NO_ACCESS));
        ck_assert(!zeroed || is_all((void *)block->start, block->size, 0));
        memset((void *)block->start, 1, block->size);
        shadow_define(block->start, block->size);
        most = max_u64(most, resident_bytes() - before);
    }
    ck_assert_uint_lt(most, 2 * COUNT_OF(blocks) * largest + 36ULL * MEBIBYTE);
}

// Every block is filled with ones, so a page that reads as zero, or faults, has been replaced.
START_TEST(exposed_pages_stay_and_serve_later_blocks)
{
    enum { ROUNDS = 300, LARGEST = MEBIBYTE };
    struct heap_arena *arena = heap_arena_join();
    process.options.freelist_volume = LARGEST;
    uint64_t seed = _i + 1, marked[ROUNDS], live[4] = {0}, most = 0;
    for (int round = 0; round < ROUNDS; round++) {
        // Sizes between these two ranges would each take a slab of 1 MiB, exposed or not.
        uint64_t size = round % 3 ? LARGEST - test_random(&seed) % (LARGEST / 4 * 3) : 64 + test_random(&seed) % 4000;
        uint64_t *block = &live[round % 4];
        ck_assert(!*block || heap_free(*block, 2));
        *block = allocate_filled(arena, size);
        marked[round] = round % 2 ? *block + size / 2 : 0;
        if (_i == 1)
            memcheck_expose_heap();
        else if (marked[round])
            ck_assert(memcheck_expose(*block, size));
        for (int earlier = 0; earlier <= round; earlier++)
            ck_assert(!marked[earlier] || *(const uint8_t *)marked[earlier] == 1);
        most = max_u64(most, space_in_use);
    }
    ck_assert_uint_lt(most, 30ULL * MEBIBYTE); // the blocks add up to 125 MiB
}

START_TEST(kept_memory_gives_way_when_space_is_short)
{
    struct heap_arena *arena = heap_arena_join();
    space_limit = 50ULL * MEBIBYTE;
    ck_assert(heap_free(allocate(arena, 30ULL * MEBIBYTE), 2));
    ck_assert(allocate(arena, 49ULL * MEBIBYTE));
    ck_assert(!allocate(arena, 2ULL * MEBIBYTE));
    ck_assert(!allocate(arena, 1));
    ck_assert(!allocate(arena, UINT64_MAX));
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("heap");
    TCase *tests = tcase_create("heap");
    tcase_set_timeout(tests, 60);
    tcase_add_loop_test(tests, blocks_stay_apart_under_threads, 0, 3);
    tcase_add_loop_test(tests, a_freed_block_waits_for_the_volume, 0, 2);
    tcase_add_test(tests, empty_slabs_serve_other_sizes);
    tcase_add_test(tests, untouched_blocks_take_no_memory);
    tcase_add_loop_test(tests, many_blocks_that_are_barely_touched_take_little_memory, 0, 3);
    tcase_add_test(tests, middling_blocks_that_come_and_go_return_to_slabs);
    tcase_add_test(tests, large_blocks_in_quarantine_take_no_memory);
    tcase_add_test(tests, the_old_copies_of_a_growing_array_take_no_memory);
    tcase_add_test(tests, idle_pages_go_back_and_their_block_is_still_known);
    tcase_add_test(tests, a_slow_quarantine_gives_back_shadow_but_keeps_contents);
    tcase_add_test(tests, arrays_of_several_sizes_in_turn_come_to_keep_their_pages);
    tcase_add_test(tests, arrays_of_ever_new_sizes_stay_near_their_peak);
    tcase_add_loop_test(tests, exposed_pages_stay_and_serve_later_blocks, 0, 2);
    tcase_add_test(tests, kept_memory_gives_way_when_space_is_short);
    suite_add_tcase(suite, tests);
    return suite;
}
