// The lines that the headers of the Callgrind and Cachegrind formats share.
#pragma once

#include <stdio.h>

#include "aggregate/query/run.h"

// That of the first chosen rank, if it has one.
void put_cache_model_line(const struct run *run, FILE *stream);
void put_events_line(const struct run *run, FILE *stream);
