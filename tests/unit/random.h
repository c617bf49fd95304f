// Seeded random numbers, for unit tests and for programs that tests run.
#pragma once

#include <stdint.h>

// The next number of a seeded sequence (SplitMix64), so that property tests repeat exactly.
static inline uint64_t test_random(uint64_t *seed)
{
    uint64_t mixed = *seed += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
}
