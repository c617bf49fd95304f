// Copies into a merge what only an earlier result of the same run still has.
#pragma once

#include "aggregate/merge/merger.h"
#include "aggregate/query/run.h"

// Empty when zeroed, but for the first two members. It changes the earlier run's choice of ranks.
struct carry_over {
    struct merger *merger;
    struct run *earlier;
    struct map rows[LEDGER_COUNT]; // 1 + the new number of each earlier row
    struct map related;            // the first related_row of each earlier finding
};

// Lends the earlier source excerpts, for findings whose source has since been edited. Call it before any rank is read.
void carry_over_excerpts(struct carry_over *carry);
// Makes the merger's present rank what it was in the earlier run. No input may be read for it.
void carry_over_rank(struct carry_over *carry);
// Gives the present rank, after its inputs, at least the findings that it had.
void carry_over_findings(struct carry_over *carry);
// After places_finish(): adds the objects and topologies that the merge lacks.
void carry_over_rest(struct carry_over *carry);
void carry_over_free(struct carry_over *carry);
