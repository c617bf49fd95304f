// Faster forms of hierarchy_access() for the usual models.
#pragma once

#include "runtime/tools/cache/hierarchy.h"

// The one that suits the simulator's model, or else hierarchy_access().
access_function *shortcuts_choose(const struct cache_thread *cache);
