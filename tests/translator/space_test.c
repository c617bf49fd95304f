// The table of guest mappings, against a model with an entry for each page.
#include "runtime/core/layout.h"
#include "runtime/core/process.h"
#include "tests/unit/unit.h"

enum { PAGE = 4096, PAGES = 200 };

struct process process = {.page_size = PAGE};

static uint64_t address_of(uint64_t page)
{
    return MAPPING_ZONE_START + page * PAGE;
}

START_TEST(lookups_and_placement_agree_with_the_model)
{
    uint8_t protections[PAGES + 16] = {0}; // 0 for a free page
    uint64_t seed = 7;
    for (int step = 0; step < 3000; step++) {
        uint64_t first = test_random(&seed) % PAGES, count = 1 + test_random(&seed) % 8;
        uint8_t protection = test_random(&seed) % 3;
        if (protection)
            space_insert((struct region){address_of(first), address_of(first + count), .protection = protection});
        else
            space_remove(address_of(first), address_of(first + count));
        for (uint64_t page = first; page < first + count; page++)
            protections[page] = protection;

        struct region region;
        uint64_t page = test_random(&seed) % PAGES, end = page;
        ck_assert_int_eq(space_find(address_of(page), &region), protections[page] != 0);
        while (protections[page] && protections[end] == protections[page])
            end++;
        ck_assert(!protections[page] || (region.protection == protections[page] && region.end == address_of(end)));

        uint64_t past_hole = 0;
        for (uint64_t run = 0; run < count; past_hole++)
            run = protections[past_hole] ? 0 : run + 1;
        ck_assert_uint_eq(space_place(ZONE_MAPPINGS, count * PAGE), address_of(past_hole - count));
    }
}
END_TEST

START_TEST(code_that_does_not_fit_low_goes_with_the_other_mappings)
{
    ck_assert_uint_eq(space_place(ZONE_CODE, PAGE), CODE_ZONE_START);
    ck_assert_uint_eq(space_place(ZONE_CODE, LOW_ZONE_END), MAPPING_ZONE_START);
    ck_assert_uint_eq(space_place(ZONE_LOW, LOW_ZONE_END), 0);
    ck_assert_uint_eq(space_place(ZONE_MAPPINGS, UINT64_MAX - PAGE + 1), 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("space");
    TCase *cases = tcase_create("space");
    tcase_add_test(cases, lookups_and_placement_agree_with_the_model);
    tcase_add_test(cases, code_that_does_not_fit_low_goes_with_the_other_mappings);
    suite_add_tcase(suite, cases);
    return suite;
}
