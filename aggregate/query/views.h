// Shapes of a run that several reports and formats need. They last until run_close().
#pragma once

#include "aggregate/aggregate.h"
#include "aggregate/query/run.h"

struct stack_view {
    const char *what; // for a related stack
    const struct frame_row *frames;
    size_t count;
    int64_t rank; // as in struct related_row
};

struct finding_view {
    const struct finding_row *row;
    bool is_error;
    number_list ranks; // not to be grown or freed
    uint64_t count, leaked_bytes, leaked_blocks;
    struct stack_view stack;
    const struct stack_view *related;
    size_t related_count;
};

// The findings of the chosen ranks that pass the filter: errors first, and otherwise as they were first seen.
const struct finding_view *run_findings(struct run *run, size_t *count);
struct run_outcome run_outcome(struct run *run);

// The rows whose value is not 0, greatest first.
const size_t *run_ranking(struct run *run, const uint64_t *values, size_t row_count, size_t *count);

// Links between the rows of LEDGER_CONTEXTS that were entered or cost anything. Siblings go by falling cost.
struct call_tree {
    const struct context_row *contexts;
    size_t count;
    const uint64_t *inclusive; // of the event that it was built for
    int64_t first_root;
    const int64_t *first_child, *next_sibling;
};

struct call_tree run_call_tree(struct run *run, size_t event);
// Each context's cost with that of all below it.
const uint64_t *run_context_inclusive(struct run *run, size_t event);
// The context after `node` in depth-first order, or NO_ROW. It keeps *depth in step, and never recurses.
int64_t call_tree_next(const struct call_tree *tree, int64_t node, bool enter_children, size_t *depth);

// `pattern` may hold shell wildcards, and may leave out a C++ function's parameters.
bool function_matches(const char *pattern, const char *name);
// What an event counts, in a few words.
const char *event_meaning(const char *name);
// The line size of a cache ("D1", "LL") in the run's model, or 0.
uint64_t run_line_size(const struct run *run, const char *cache);
