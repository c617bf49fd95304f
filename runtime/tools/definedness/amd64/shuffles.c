// Where each lane of a fixed shuffle comes from. See shuffles.h.
#include "runtime/tools/definedness/amd64/shuffles.h"

#include "runtime/tools/definedness/rules.h"

static unsigned second_if(unsigned condition)
{
    return condition ? PICK_SECOND : 0;
}

static unsigned group_start(const struct shuffle *shuffle, unsigned lane)
{
    return lane - lane % shuffle->group;
}

unsigned pick_first(const struct shuffle *shuffle, unsigned lane)
{
    (void)shuffle;
    (void)lane;
    return 0;
}

unsigned pick_even(const struct shuffle *shuffle, unsigned lane)
{
    (void)shuffle;
    return lane & ~1U;
}

unsigned pick_odd(const struct shuffle *shuffle, unsigned lane)
{
    (void)shuffle;
    return lane | 1;
}

unsigned pick_joined(const struct shuffle *shuffle, unsigned lane)
{
    (void)shuffle;
    return second_if(lane == 0);
}

unsigned pick_low_halves(const struct shuffle *shuffle, unsigned lane)
{
    return (group_start(shuffle, lane) + lane % shuffle->group / 2) | second_if(lane & 1);
}

unsigned pick_high_halves(const struct shuffle *shuffle, unsigned lane)
{
    return pick_low_halves(shuffle, lane) + shuffle->group / 2;
}

unsigned pick_high_to_low(const struct shuffle *shuffle, unsigned lane)
{
    return 1 | pick_joined(shuffle, lane);
}

// A load into the high half, or a store from it.
unsigned pick_high_move(const struct shuffle *shuffle, unsigned lane)
{
    return shuffle->reads_memory ? pick_low_halves(shuffle, lane) : 1;
}

unsigned pick_among_two(const struct shuffle *shuffle, unsigned lane)
{
    return (lane & ~1U) | (shuffle->immediate >> lane & 1) | second_if(lane & 1);
}

unsigned pick_among_four(const struct shuffle *shuffle, unsigned lane)
{
    return (lane & ~3U) | (shuffle->immediate >> lane % 4 * 2 & 3) | second_if(lane & 2);
}

unsigned pick_among_low_four(const struct shuffle *shuffle, unsigned lane)
{
    return lane & 4 ? lane : pick_among_four(shuffle, lane);
}

unsigned pick_among_high_four(const struct shuffle *shuffle, unsigned lane)
{
    return lane & 4 ? pick_among_four(shuffle, lane) : lane;
}

unsigned pick_blocks(const struct shuffle *shuffle, unsigned lane)
{
    return shuffle->lanes == 2 ? pick_among_two(shuffle, lane) : pick_among_four(shuffle, lane);
}

unsigned pick_blocks_or_zero(const struct shuffle *shuffle, unsigned lane)
{
    unsigned choice = shuffle->immediate >> lane * 4;
    return choice & 8 ? PICK_ZERO : (choice & 1) | second_if(choice & 2);
}

unsigned pick_blended(const struct shuffle *shuffle, unsigned lane)
{
    return lane | second_if(shuffle->immediate >> lane % 8 & 1);
}

unsigned pick_aligned(const struct shuffle *shuffle, unsigned lane)
{
    unsigned source = lane + shuffle->immediate % shuffle->lanes;
    return source % shuffle->lanes | second_if(source < shuffle->lanes);
}

unsigned pick_aligned_in_groups(const struct shuffle *shuffle, unsigned lane)
{
    unsigned source = lane % shuffle->group + shuffle->immediate;
    if (source >= 2 * shuffle->group)
        return PICK_ZERO;
    return (group_start(shuffle, lane) + source % shuffle->group) | second_if(source < shuffle->group);
}

unsigned pick_shifted_left(const struct shuffle *shuffle, unsigned lane)
{
    return lane % shuffle->group < shuffle->immediate ? PICK_ZERO : lane - shuffle->immediate;
}

unsigned pick_shifted_right(const struct shuffle *shuffle, unsigned lane)
{
    return lane % shuffle->group + shuffle->immediate < shuffle->group ? lane + shuffle->immediate : PICK_ZERO;
}

unsigned pick_inserted(const struct shuffle *shuffle, unsigned lane)
{
    return lane == shuffle->immediate % shuffle->lanes ? PICK_SECOND : lane;
}

unsigned pick_inserted_or_zero(const struct shuffle *shuffle, unsigned lane)
{
    if (shuffle->immediate >> lane & 1)
        return PICK_ZERO;
    if (lane != (shuffle->immediate >> 4 & 3))
        return lane;
    return PICK_SECOND | (shuffle->reads_memory ? 0 : shuffle->immediate >> 6);
}

unsigned pick_extracted(const struct shuffle *shuffle, unsigned lane)
{
    (void)lane;
    return shuffle->immediate % shuffle->source_lanes;
}
