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

// ---- Some steps of those

// Makes a copied row's texts and functions the merger's own.
void carry_over_row(struct carry_over *carry, const struct table_layout *layout, void *row);
// The merger's number for an earlier row of a ledger, which is added if it is new.
size_t carry_over_row_number(struct carry_over *carry, enum ledger_id id, size_t row);
// An earlier finding with no counts, for finding_report_free().
struct finding_report carry_over_report(struct carry_over *carry, size_t number);
// As merger_map_events().
bool carry_over_events(struct carry_over *carry, struct event_map *events);
