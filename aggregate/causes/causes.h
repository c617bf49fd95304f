// A cause is the findings of one kind at one place: see place.h. All uses of an undefined value count as one kind.
// Causes are worked out from the findings, and are not stored.
#pragma once

#include "aggregate/query/views.h"

struct cause {
    size_t number;      // from 1; no choice of ranks, filter or baseline changes it
    const char *kind;   // that of its first finding
    const char *family; // the same, but one name for all uses of an undefined value
    bool is_error, is_known;
    const struct frame_row *place; // never NULL; all empty for a finding with no stack
    const char *source_line;       // the text at that place, or ""
    const char *library;           // the file name of the innermost object outside the runtime, or ""
    number_list ranks;             // not to be grown or freed
    uint64_t count, leaked_bytes, leaked_blocks;
    const size_t *findings; // indexes into those of struct causes
    size_t finding_count;
};

struct causes {
    const struct cause *items; // new before known, errors before warnings, and then the likeliest root first
    size_t count;
    const struct finding_view *findings; // as run_findings() gives them
    size_t finding_count;
};

// Those that the run's choice of ranks and its filter leave. They last until run_close().
struct causes run_causes(struct run *run);
// Whatever was chosen, in the order of their numbers, and with no ranks, amounts or findings.
const struct cause *run_all_causes(struct run *run, size_t *count);
// Whether a row of LEDGER_FINDINGS passes the run's filter.
bool run_filter_keeps(struct run *run, size_t row);
// Marks a cause of run_all_causes() as known.
void run_excuse_cause(struct run *run, size_t number);

// Sets *error unless the filter names kinds and a severity that exist.
bool finding_filter_check(const struct finding_filter *filter, char **error);
