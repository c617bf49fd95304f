// What a supervisor does when its rank has ended: the last of them prints the summary, and gives the job its status.
#pragma once

#include "launcher/rank/rank.h"

// Returns the status that this rank exits with. `start_ms` is when it began, by monotonic_ms().
int depart(struct rank rank, const struct child *child, uint64_t start_ms);

// The launcher is about to kill the job. Prints the summary of what there is, unless another rank has begun to.
void departure_summarise_before_kill(struct rank rank);
