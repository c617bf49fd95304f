// The readers of each kind of input. Each adds one file to the merger's present rank. It keeps what it can of a cut
// or damaged file, and names the damage through merger_note_damage().
#pragma once

#include "aggregate/merge/places.h"
#include "aggregate/support/text.h"

// The rank's own process also gives the rank its state, host and so on; any other adds only findings and costs.
void read_record(struct merger *merger, struct places *places, const char *path, bool is_ranks_own);
// Also reads Cachegrind's files, whose format is a subset.
void read_callgrind_file(struct merger *merger, const char *path);
void read_memcheck_xml(struct merger *merger, const char *path);

// Updates the present rank's state for one more of Valgrind's files.
static inline void note_file_end(struct merger *merger, bool is_whole)
{
    bool was_whole = !equal(merger->rank->state, RANK_INCOMPLETE);
    merger->rank->state = is_whole && was_whole ? RANK_COMPLETE : RANK_INCOMPLETE;
}
