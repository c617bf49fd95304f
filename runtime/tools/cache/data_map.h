// Which data structure each guest address belongs to. Any thread, in hook or host context; lookups take no lock.
#pragma once

#include "runtime/core/module.h"

// Small numbers, counting up.
typedef uint32_t data_id;

enum { DATA_ID_OTHER, DATA_ID_STACK, DATA_ID_MODULE /* never an answer */ };

// One thread's memory of the globals that it has looked up. Empty when zeroed.
struct data_memo {
    uint64_t unloads;
    struct data_range {
        uint64_t start, size;
        data_id id;
    } ranges[1024];
};

// The id for the blocks that were allocated by the call around `site`, which may be 0.
data_id data_map_heap_site(code_ref site);

// Gives the range, widened to multiples of 16 bytes, to a heap site or to one of the ids above. A module's range is
// divided among its symbols. A freed block keeps its site until the memory is used for something else.
void data_map_set(uint64_t start, uint64_t size, data_id id);
void data_map_module_unloaded(const struct module *module);

data_id data_map_at(struct data_memo *memo, uint64_t address);
// Whether one data structure has the whole of an aligned line, apart from gaps between heap blocks, and which.
bool data_map_line(struct data_memo *memo, uint64_t start, uint64_t size, data_id *id);

// As struct record_data has it.
struct data_description {
    enum data_kind kind;
    code_ref place;
};

struct data_description data_map_describe(data_id id);
