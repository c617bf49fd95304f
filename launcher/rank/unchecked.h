// Stands beside a rank that --ranks leaves out. Such a rank has no runtime to warn the checked ranks when it fails, and
// the launcher would kill them before they had saved their counts.
#pragma once

#include "launcher/site/placement.h"
#include "launcher/support/child.h"

struct unchecked_rank {
    const struct options *options;
    const struct placement *placement;
    const char *directory;
};

bool is_unchecked(const struct options *options, long rank);

// In the child: starts the rank's record, and arranges to hear of MPI_Abort. `supervisor` then gets SUMMARY_SIGNAL, and
// the rank waits for unchecked_release().
void unchecked_prepare(struct unchecked_rank rank, pid_t supervisor);

// Has the checked ranks save their counts, and waits a bounded time for that.
void unchecked_warn_others(struct unchecked_rank rank);

// Lets the rank go on with MPI_Abort.
void unchecked_release(struct unchecked_rank rank);

// Records how the rank ended, and warns the others if it failed.
void unchecked_ended(struct unchecked_rank rank, const struct child *child);
