// What every unit-test program shares: it defines its suite, and main.c runs it.
#pragma once

#include <check.h>

#include "tests/unit/random.h"

Suite *test_suite(void);
