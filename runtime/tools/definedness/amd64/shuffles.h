// The fixed shuffles of amd64, each as a function from a lane of the result to the lane that it comes from.
#pragma once

#include "common/base.h"

struct shuffle {
    unsigned immediate;
    unsigned lanes;        // of the result
    unsigned source_lanes; // of the first source
    unsigned group;        // the lanes in 16 bytes, or in an MMX register
    bool reads_memory;
};

// Returns a lane of the first source, one of the last source with PICK_SECOND, or PICK_ZERO.
typedef unsigned picker(const struct shuffle *shuffle, unsigned lane);

picker pick_first, pick_even, pick_odd, pick_joined;
picker pick_low_halves, pick_high_halves, pick_high_to_low, pick_high_move;
picker pick_among_two, pick_among_four, pick_among_low_four, pick_among_high_four;
picker pick_blocks, pick_blocks_or_zero, pick_blended;
picker pick_aligned, pick_aligned_in_groups, pick_shifted_left, pick_shifted_right;
picker pick_inserted, pick_inserted_or_zero, pick_extracted;
