// Stands beside a rank that --ranks leaves out. Such a rank has no runtime to warn the checked ranks when it fails, and
// the launcher would kill them before they had saved their counts.
#pragma once

#include "launcher/rank/rank.h"
#include "launcher/support/child.h"

bool is_unchecked(struct rank rank);

// In the child: starts the rank's record, and arranges to hear of MPI_Abort. `supervisor` then gets SUMMARY_SIGNAL, and
// the rank waits for unchecked_release().
void unchecked_prepare(struct rank rank, pid_t supervisor);

// Has the checked ranks save their counts, and waits a bounded time for that.
void unchecked_warn_others(struct rank rank);

// Lets the rank go on with MPI_Abort.
void unchecked_release(struct rank rank);

// Records how the rank ended, and warns the others if it failed.
void unchecked_ended(struct rank rank, const struct child *child);
