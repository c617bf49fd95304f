// Ranks that share no run directory each print a summary of their own, and the first to exit with a status other than 0
// makes the launcher kill the rest. So such a rank first waits for the others.
#pragma once

#include "launcher/site/placement.h"

// Returns when this host's other ranks have ended or are waiting here too, or after `limit_ms`. Ranks on other hosts
// cannot be seen, and get a few seconds.
//
// `is_loss` means that this rank has no error, but a part that was not checked. It then returns true if another rank
// is waiting with an error, whose status the job should have instead.
bool siblings_await(const struct placement *placement, bool is_loss, uint64_t limit_ms);
