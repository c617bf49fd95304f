// What the fuzz targets share. Each defines fuzz_one(), which must neither crash, hang nor leak on any bytes.
#pragma once

#include <stdlib.h>

#include "common/base.h"

// The bytes are in a file at `path` too, and no NUL follows them.
void fuzz_one(const uint8_t *bytes, size_t size, const char *path);

// libFuzzer's entry point, which replay.c calls where there is no libFuzzer.
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition))
_Noreturn void fuzz_fail(const char *condition);
