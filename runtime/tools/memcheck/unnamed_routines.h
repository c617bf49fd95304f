// String functions that have no symbols by which to hook them. Host context.
#pragma once

#include "runtime/core/module.h"
#include "runtime/tools/definedness/definedness.h"

// Before any code of this static executable runs.
void unnamed_routines_expect(const struct module *stripped);
// As definedness_plan(), but lenient in those functions.
const void *unnamed_routines_plan(struct arena *arena, const struct instruction *instruction, enum check_level level);
