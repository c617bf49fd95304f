// What hwloc knows about this host.
#pragma once

#include "launcher/words.h"

// The cores that this process may run on.
long topology_core_count(void);

// Adds --I1, --D1 and --LL for the cores that this process is bound to, where `options` lacks them. Each cache is
// divided among the ranks that share it, which are taken to be spread evenly over the host.
void topology_add_cache_options(string_list *words, const struct options *options, long local_ranks);

// Writes the topology as XML, unless the file is already there.
void topology_save(const char *path);
