// Shadow memory against a byte-by-byte model, and its mappings against the kernel's view of them.
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/services/shadow/page_map.h"
#include "runtime/services/shadow/shadow.h"
#include "tests/memcheck/stand_ins.h"
#include "tests/unit/unit.h"

#define BASE 0x10000000ULL
#define FAR (32ULL << 40)
#define SPAN (12 * PAGE)
enum { READ_WRITE = PROT_READ | PROT_WRITE };

static void on_fault(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (!shadow_runtime_fault((uint64_t)info->si_addr))
        signal(number, SIG_DFL);
}

static void catch_faults(void)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
}

static bool is_mapped(const void *address)
{
    unsigned char resident;
    return mincore((void *)align_down((uint64_t)address, PAGE), 1, &resident) == 0;
}

static struct model_byte {
    bool mapped, addressable;
    uint8_t undefined, pending;
} model[SPAN], copied[SPAN];

static uint8_t model_flags(struct model_byte byte)
{
    if (!byte.addressable)
        return SHADOW_NO_ACCESS;
    return byte.pending | (byte.undefined ? SHADOW_UNDEFINED : 0) |
           (byte.undefined && byte.undefined != 0xff ? SHADOW_PARTIAL : 0);
}

static void remap_at_random(uint64_t *seed)
{
    uint64_t first = test_random(seed) % (SPAN / PAGE), count = 1 + test_random(seed) % (SPAN / PAGE - first);
    bool mapped = test_random(seed) % 4;
    if (mapped)
        shadow_memory_mapped(BASE + first * PAGE, count * PAGE, READ_WRITE);
    else
        shadow_memory_unmapped(BASE + first * PAGE, count * PAGE);
    for (uint64_t i = first * PAGE; i < (first + count) * PAGE; i++)
        model[i] = (struct model_byte){.mapped = mapped, .addressable = mapped};
}

static bool all_mapped(uint64_t start, uint64_t size)
{
    for (uint64_t i = start; i < start + size; i++)
        if (!model[i].mapped)
            return false;
    return true;
}

static void store_at_random(uint64_t *seed, uint64_t start, unsigned size)
{
    uint8_t bits[64], before = 0;
    bool whole_bytes = test_random(seed) % 2;
    for (unsigned i = 0; i < size; i++) {
        bits[i] = whole_bytes ? -(test_random(seed) % 2) : test_random(seed);
        before |= model_flags(model[start + i]);
        model[start + i].undefined = model[start + i].addressable ? bits[i] : 0;
    }
    ck_assert_uint_eq(shadow_store(BASE + start, size, bits, 0), before);
}

static void copy_at_random(uint64_t *seed, uint64_t to, uint64_t size)
{
    uint64_t near = to + test_random(seed) % 41 - 20;
    uint64_t from = test_random(seed) % 2 && near < SPAN - size ? near : test_random(seed) % (SPAN - size);
    if (!all_mapped(from, size) || !all_mapped(to, size))
        return;
    shadow_copy(BASE + to, BASE + from, size);
    memcpy(copied, model + from, size * sizeof *model);
    for (uint64_t i = 0; i < size; i++)
        model[to + i].undefined = model[to + i].addressable ? copied[i].undefined : 0;
}

static void change_at_random(uint64_t *seed, uint64_t start, uint64_t size)
{
    enum { DEFINE, SET_PENDING, CLEAR_PENDING, UNDEFINE, FORBID, CHANGES };
    unsigned change = test_random(seed) % CHANGES;
    uint8_t access = test_random(seed) % 2 ? SHADOW_NO_ACCESS : SHADOW_NO_WRITE;
    if (change >= UNDEFINE && !all_mapped(start, size))
        return;
    for (struct model_byte *byte = model + start; byte < model + start + size; byte++) {
        if (change == DEFINE)
            byte->undefined = 0;
        else if (change == SET_PENDING)
            byte->pending |= byte->addressable ? access | SHADOW_PENDING : 0;
        else if (change == CLEAR_PENDING)
            byte->pending = 0;
        else
            *byte = (struct model_byte){true, change == UNDEFINE, change == UNDEFINE ? 0xff : 0, 0};
    }
    if (change == DEFINE)
        shadow_define(BASE + start, size);
    else if (change == SET_PENDING)
        shadow_set_pending(BASE + start, size, access);
    else if (change == CLEAR_PENDING)
        shadow_clear_pending(BASE + start, size);
    else if (change == UNDEFINE)
        shadow_make_undefined(BASE + start, size, 0);
    else
        shadow_reset(BASE + start, size, SHADOW_NO_ACCESS);
}

static void compare_with_model(uint64_t start, uint64_t size, uint8_t flags)
{
    static uint8_t bits[SPAN];
    uint8_t loaded = shadow_load(BASE + start, size, bits), expected = 0;
    uint64_t flagged = size, unaddressable = size, wrong = 0;
    for (uint64_t i = size; i--;) {
        uint8_t byte = model_flags(model[start + i]);
        expected |= byte;
        flagged = byte & flags ? i : flagged;
        unaddressable = model[start + i].addressable ? unaddressable : i;
        wrong += bits[i] != (byte & SHADOW_NO_READ ? 0xff : model[start + i].undefined);
    }
    ck_assert_uint_eq(wrong, 0);
    ck_assert_uint_eq(loaded, expected);
    ck_assert_uint_eq(shadow_find(BASE + start, size, flags), flagged);
    ck_assert_uint_eq(shadow_find_unaddressable(BASE + start, size), unaddressable);
}

START_TEST(operations_agree_with_a_model)
{
    uint64_t seed = _i;
    process.options.track_origins = _i % 2 ? ORIGINS_YES : ORIGINS_NO;
    catch_faults();
    for (int round = 0; round < 3000; round++) {
        uint64_t size = test_random(&seed) % (round % 8 ? 65 : 3 * PAGE);
        // Most of the action is around page boundaries, so that the changes meet.
        uint64_t start = (1 + test_random(&seed) % 7) * PAGE + test_random(&seed) % 200 - 100;
        if (round % 100 == 0)
            remap_at_random(&seed);
        else if (round % 3 == 0 && size <= 64)
            store_at_random(&seed, start, size);
        else if (round % 3 == 1)
            copy_at_random(&seed, start, size);
        else
            change_at_random(&seed, start, size);
        compare_with_model(start - 50, size + 100, 1 << test_random(&seed) % 5);
    }
    compare_with_model(0, SPAN, SHADOW_UNDEFINED);
}

START_TEST(shadow_goes_with_its_mapping_but_not_its_neighbours)
{
    uint64_t base = _i ? FAR : BASE;
    shadow_memory_mapped(base, 3 * PAGE, READ_WRITE);
    shadow_make_undefined(base, 3 * PAGE, 0);
    shadow_memory_unmapped(base + PAGE, PAGE);
    ck_assert_uint_eq(*shadow_of(base + PAGE - 1), SHADOW_UNDEFINED);
    ck_assert_uint_eq(*shadow_of(base + PAGE), SHADOW_NO_ACCESS);
    ck_assert_uint_eq(*shadow_of(base + 2 * PAGE - 1), SHADOW_NO_ACCESS);
    ck_assert_uint_eq(*shadow_of(base + 2 * PAGE), SHADOW_UNDEFINED);
    shadow_memory_unmapped(base, PAGE);
    shadow_memory_unmapped(base + 2 * PAGE, PAGE);
    for (uint64_t page = 0; page <= 3; page++)
        ck_assert(!is_mapped(shadow_of(base + page * PAGE)));
}

START_TEST(far_shadow_never_replaces_other_memory)
{
    char *other = mmap((void *)align_up(FAR + SHADOW_OFFSET, PAGE), PAGE, READ_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    other[0] = SHADOW_UNDEFINED;
    shadow_memory_mapped(FAR, 4 * PAGE, READ_WRITE);
    ck_assert_int_eq(warnings, 1);
    shadow_define(FAR, 4 * PAGE);
    ck_assert_uint_eq(shadow_find((uint64_t)other - SHADOW_OFFSET, 1, SHADOW_NO_READ), 0);
    shadow_memory_unmapped(FAR, 4 * PAGE);
    ck_assert_int_eq(other[0], SHADOW_UNDEFINED);
}

START_TEST(any_address_is_safe_to_ask_about)
{
    static const uint64_t addresses[] = {0, GUEST_WINDOW_END - 4, 0x7fffffffe000, 0xdeadbeefdeadbeef, UINT64_MAX - 3};
    catch_faults();
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        uint8_t bits[8] = {0};
        ck_assert_uint_eq(shadow_store(addresses[i], 8, bits, 0), SHADOW_NO_ACCESS);
        ck_assert_uint_eq(shadow_load(addresses[i], 8, bits), SHADOW_NO_ACCESS);
        ck_assert_uint_eq(shadow_find(addresses[i], UINT64_MAX, SHADOW_NO_READ), 0);
        ck_assert_uint_eq(shadow_find(addresses[i], UINT64_MAX, SHADOW_UNDEFINED), UINT64_MAX);
        shadow_define(addresses[i], UINT64_MAX);
        shadow_copy(addresses[i], BASE, UINT64_MAX);
    }
}

START_TEST(large_ranges_take_no_memory)
{
    uint64_t before = resident_bytes(), size = 1ULL << 30;
    process.options.track_origins = ORIGINS_YES;
    shadow_memory_mapped(1ULL << 40, 1ULL << 40, PROT_NONE);
    ck_assert(!is_mapped(shadow_of(1ULL << 40)));
    shadow_memory_protected(1ULL << 40, size, READ_WRITE);
    ck_assert_uint_eq(*shadow_of((1ULL << 40) + size - 1), 0);
    ck_assert(shadow_map(BASE, size, SHADOW_UNDEFINED));
    shadow_set_origin(BASE, size, 7);
    ck_assert_uint_eq(*shadow_of(BASE + size / 2), SHADOW_UNDEFINED);
    ck_assert_uint_eq(shadow_origin(BASE + size / 2), 7);
    ck_assert_uint_lt(resident_bytes() - before, 16 << 20);
}

START_TEST(the_break_moves_by_bytes)
{
    shadow_memory_mapped(BASE + 100, 50, READ_WRITE);
    shadow_memory_mapped(BASE + 150, 5000, READ_WRITE);
    ck_assert_uint_eq(*shadow_of(BASE + 99), SHADOW_NO_ACCESS);
    ck_assert_uint_eq(shadow_find(BASE + 100, SPAN, SHADOW_NO_READ), 5050);
    shadow_memory_unmapped(BASE + 120, 5030);
    ck_assert_uint_eq(shadow_find(BASE + 100, SPAN, SHADOW_NO_READ), 20);
}

START_TEST(origins_and_bits_follow_copies_and_moves)
{
    process.options.track_origins = ORIGINS_YES;
    shadow_memory_mapped(BASE, 2 * PAGE, READ_WRITE);
    uint8_t bits = 0x24;
    shadow_store(BASE + 5, 1, &bits, 9);
    shadow_copy(BASE + 102, BASE, 16);
    shadow_memory_moved(BASE, BASE + PAGE, PAGE);
    ck_assert_uint_eq(shadow_load(BASE + PAGE + 107, 1, &bits), SHADOW_UNDEFINED | SHADOW_PARTIAL);
    ck_assert_uint_eq(bits, 0x24);
    ck_assert_uint_eq(shadow_origin(BASE + PAGE + 107), 9);
}

START_TEST(a_page_map_agrees_with_a_model)
{
    enum { PAGES = 5 * PAGE_MAP_GROUP / PAGE_MAP_GRANULE };
    static struct page_map map;
    static uint32_t numbers[PAGES];
    uint64_t seed = 1;
    for (int round = 0; round < 300; round++) {
        uint64_t first = test_random(&seed) % PAGES, last = first + test_random(&seed) % (PAGES - first + 1);
        uint64_t probe = test_random(&seed) % PAGES;
        uint32_t number = test_random(&seed) % 3;
        page_map_set(&map, first * PAGE_MAP_GRANULE, last * PAGE_MAP_GRANULE, number);
        while (first < last)
            numbers[first++] = number;
        uint64_t end = probe;
        while (end < PAGES && numbers[end] == numbers[probe])
            end++;
        ck_assert_uint_eq(page_map_get(&map, probe * PAGE_MAP_GRANULE + 5), numbers[probe]);
        ck_assert_uint_eq(page_map_run_end(&map, probe * PAGE_MAP_GRANULE + 5, (uint64_t)PAGES * PAGE_MAP_GRANULE),
                          end * PAGE_MAP_GRANULE);
    }
}

START_TEST(many_large_ranges_take_little_memory)
{
    const uint64_t size = 100 << 20, count = 640, before = resident_bytes();
    for (uint64_t i = 0; i < count; i++)
        ck_assert(shadow_map((1ULL << 40) + i * size, size, SHADOW_UNDEFINED));
    ck_assert(!shadow_has_filled_long_range);
    ck_assert_uint_lt(resident_bytes() - before, 64 << 20);
}

START_TEST(one_undefined_byte_is_found_and_defined_anywhere_in_a_large_message)
{
    uint64_t seed = _i, start = BASE + test_random(&seed) % 100, size = SPAN - PAGE;
    shadow_memory_mapped(BASE, SPAN, READ_WRITE);
    for (int round = 0; round < 200; round++) {
        uint64_t offset = round % 2 ? test_random(&seed) % size : (size - 1 - round / 2 * PAGE / 2) % size;
        shadow_make_undefined(start + offset, 1, 0);
        ck_assert_uint_eq(shadow_find_in_bulk(start, size, SHADOW_UNDEFINED), offset);
        ck_assert_uint_eq(shadow_find_in_bulk(start, offset, SHADOW_UNDEFINED), offset);
        shadow_define_exclusive(start, size);
        ck_assert_uint_eq(shadow_find(start, size, UINT8_MAX), size);
    }
    ck_assert_uint_eq(shadow_find_in_bulk(start, 2 * SPAN, SHADOW_NO_READ), BASE + SPAN - start);
}
END_TEST

START_TEST(a_long_receive_keeps_its_shadow_out_of_memory)
{
    const uint64_t size = 2ULL * SHADOW_LONG_RANGE, hole = size / 2 + 3, before = resident_bytes();
    ck_assert(shadow_map(BASE, size, SHADOW_UNDEFINED));
    shadow_fill(BASE + hole, 1, SHADOW_NO_ACCESS);
    ck_assert_uint_eq(shadow_find_exclusive(BASE, size, SHADOW_NO_WRITE), hole);
    shadow_set_pending(BASE + 1, size - 1, SHADOW_NO_ACCESS);
    ck_assert_uint_eq(*shadow_of(BASE + size / 4), SHADOW_UNDEFINED | SHADOW_PENDING | SHADOW_NO_ACCESS);
    shadow_clear_pending(BASE + 1, size - 1);
    shadow_define_exclusive(BASE, size - 9);
    ck_assert_uint_lt(resident_bytes() - before, size / 8);
    ck_assert_uint_eq(shadow_find(BASE, size, UINT8_MAX), hole);
    ck_assert_uint_eq(shadow_find(BASE, size, SHADOW_UNDEFINED | SHADOW_PENDING), size - 9);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("shadow");
    TCase *tests = tcase_create("shadow");
    tcase_set_timeout(tests, 60);
    tcase_add_loop_test(tests, operations_agree_with_a_model, 0, 6);
    tcase_add_loop_test(tests, shadow_goes_with_its_mapping_but_not_its_neighbours, 0, 2);
    tcase_add_test(tests, far_shadow_never_replaces_other_memory);
    tcase_add_test(tests, any_address_is_safe_to_ask_about);
    tcase_add_test(tests, large_ranges_take_no_memory);
    tcase_add_test(tests, the_break_moves_by_bytes);
    tcase_add_test(tests, origins_and_bits_follow_copies_and_moves);
    tcase_add_test(tests, a_page_map_agrees_with_a_model);
    tcase_add_test(tests, many_large_ranges_take_little_memory);
    tcase_add_loop_test(tests, one_undefined_byte_is_found_and_defined_anywhere_in_a_large_message, 0, 3);
    tcase_add_test(tests, a_long_receive_keeps_its_shadow_out_of_memory);
    suite_add_tcase(suite, tests);
    return suite;
}
