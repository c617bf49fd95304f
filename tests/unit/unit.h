// What every unit-test program shares: it defines its suite, and main.c runs it.
#pragma once

#include <check.h>

#include "tests/unit/random.h"

Suite *test_suite(void);

// Says why a test, or a part of one, does not run. It returns, and the program exits 77 unless a test fails.
__attribute__((format(printf, 1, 2))) void test_skipped(const char *format, ...);
