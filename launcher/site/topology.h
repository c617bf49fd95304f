// What hwloc knows about this host.
#pragma once

#include "common/options.h"

// The cores that this process may run on.
long topology_core_count(void);

// Sets those of I1, D1 and LL that were not given, for the cores that this process is bound to. Each cache is
// divided among the ranks that share it, which are taken to be spread evenly over the host.
void topology_fill_caches(struct options *options, long local_ranks);

// Writes the topology to a run directory, unless another rank of this host has.
void topology_save(const char *directory);
