// The changing of the tables behind span_at() and span_by_id(). Only for span.c, with its lock held.
#pragma once

#include "runtime/tools/memcheck/heap/span.h"

// Gives a new record the next id.
void span_index_add(struct span *span);
// Those whole pages now belong to the span with that id, or with 0 to none.
void span_index_set(uint64_t start, uint64_t size, uint32_t id);
