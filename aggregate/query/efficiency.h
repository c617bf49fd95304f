// How well a job uses its ranks, by their instruction clocks. docs/waits.md defines the figures.
#pragma once

#include "aggregate/query/run.h"

struct efficiency {
    uint64_t critical_path; // 0 if any rank has no clock, and then so is the rest
    double load_balance, serialisation;
};

// Always of all ranks, since the critical path runs through any of them.
struct efficiency run_efficiency(const struct run *run);
