// Reading text that should be UTF-8, but may hold any bytes.
#pragma once

#include "common/base.h"

enum { INVALID_CHARACTER = 0x110000 }; // just past Unicode

// Steps over one character and returns it, or over one byte that starts none and returns INVALID_CHARACTER.
uint32_t next_character(const char **text);

// The size of the byte-order mark that the text starts with, or 0 if it has none.
size_t byte_order_mark_size(const char *text);
