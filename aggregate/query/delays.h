// What the late ranks ran while others waited for them, from the samples that every profile has.
//
// For a sampled wait it goes back to when the two ranks were last in step, and takes what the late one has run since
// then beyond the waiting one. Where the late rank was itself waiting, it follows that wait.
#pragma once

#include "aggregate/query/run.h"

enum { MAX_DELAYS = 3 };

struct delay {
    size_t function;
    double share; // of the sampled waits at the call path
};

// The greatest first. Shares below a tenth are left out.
struct delays {
    size_t count;
    struct delay items[MAX_DELAYS];
};

// For the waits at one call path. `waited` has their instructions on each chosen rank.
struct delays run_delays(struct run *run, const struct wait_row *wait, const uint64_t *waited);
