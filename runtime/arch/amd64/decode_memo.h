// Remembers decoded instructions by their form: the bytes ahead of the displacement and the immediate. Most of a
// program's code runs once, and nearly all of it has one of a few thousand forms.
//
// Any thread, and signal handlers. `bytes` holds ARCH_MAX_INSTRUCTION_LENGTH of them.
#pragma once

#include "runtime/core/instruction.h"

// Fills in all that memo_remember() was given, with the displacement and the immediate of these bytes.
bool memo_recall(const uint8_t *bytes, struct instruction *instruction);
// The instruction holds no fact yet that depends on its address or its numbers.
void memo_remember(const uint8_t *bytes, const struct instruction *instruction);
