// Instructions that only move bits about. Doing the same to the undefined bits gives those of the result, and doing
// it to numbered bytes gives a fixed rearrangement. Lanes count from the least significant here. Lean context.
#include "runtime/tools/definedness/ppc64le/power_rules.h"

enum { QUADWORD_BITS = 128 };
#define ALL_BITS (~(quadword)0)

// A count that is negative or too large leaves nothing.
static quadword up(quadword bits, uint64_t count)
{
    return count < QUADWORD_BITS ? bits << count : 0;
}

static quadword down(quadword bits, uint64_t count)
{
    return count < QUADWORD_BITS ? bits >> count : 0;
}

static quadword low_bits(quadword bits, uint64_t count)
{
    return bits & ~up(ALL_BITS, count);
}

// The 128 bits from `place` on, of `high` and `low` end to end.
static quadword from_pair(quadword high, quadword low, uint64_t place)
{
    return place < QUADWORD_BITS ? up(high, QUADWORD_BITS - place) | low >> place : down(high, place - QUADWORD_BITS);
}

static quadword extended(quadword bits, unsigned width)
{
    return (quadword)((__int128)up(bits, QUADWORD_BITS - width) >> (QUADWORD_BITS - width) % QUADWORD_BITS);
}

quadword reversed_bytes(quadword bytes)
{
    return (quadword)__builtin_bswap64(bytes) << 64 | __builtin_bswap64(bytes >> 64);
}

static quadword transposed(uint64_t matrix)
{
    uint64_t result = 0;
    for (unsigned bit = 0; bit < 64; bit++)
        result |= (matrix >> bit & 1) << (bit % 8 * 8 + bit / 8);
    return result;
}

struct move {
    enum operation operation;
    quadword a, b;
    uint64_t count;
    unsigned lanes, bits;
};

// With anything above its own bits.
static quadword moved_lane(const struct move *move, uint64_t lane)
{
    unsigned bits = move->bits;
    quadword own = down(move->a, lane * bits);
    quadword merged = lane % 2 ? move->a : move->b;
    switch (move->operation) {
    case OP_REVERSE_BYTES:
        return down(reversed_bytes(own), QUADWORD_BITS - bits);
    case OP_REVERSE_LANES:
        return down(move->a, (move->lanes - 1 - lane) * bits);
    case OP_SPLAT_LOWEST:
        return move->a;
    case OP_SPLAT:
        return down(move->a, (~move->count & (move->lanes - 1)) * bits);
    case OP_MERGE_HIGH:
        return down(merged, (move->lanes + lane) / 2 * bits);
    case OP_MERGE_LOW:
        return down(merged, lane / 2 * bits);
    case OP_MERGE_EVEN:
        return down(merged, (lane | 1) * bits);
    case OP_MERGE_ODD:
        return down(merged, (lane & ~1ULL) * bits);
    case OP_PICK_DOUBLEWORDS:
        return move->count >> lane & 1 ? merged : merged >> 64;
    case OP_REPLACE_WORDS:
        return lane % 2 == move->count ? own : 0;
    case OP_TRANSPOSE_BITS:
        return transposed(own);
    case OP_EXTEND_BYTES:
        return extended(own, 8);
    case OP_EXTEND_HALFWORDS:
        return extended(own, 16);
    case OP_EXTEND_WORDS:
        return extended(own, 32);
    default:
        return extended(down(own, bits - 1), 1);
    }
}

static quadword inserted(const struct move *move, uint64_t place)
{
    quadword mask = up(low_bits(ALL_BITS, move->bits), place);
    return (move->a & ~mask) | (up(move->b, place) & mask);
}

quadword moved_bits(const struct step_plan *plan, quadword a, quadword b, uint64_t count)
{
    struct move move = {power_plan_of(plan)->operation, a, b, count, plan->lanes, plan->lane_bits};
    uint64_t bytes = min_u64(count, 2UL * VSR_SIZE) * 8; // the count as one of bytes, in bits
    switch (move.operation) {
    case OP_JOIN:
        return b << 64 | a;
    case OP_PAIR_LEFT_BY_LANES:
        return from_pair(a, b, QUADWORD_BITS - count * move.bits);
    case OP_PAIR_LEFT_BY_BITS:
        return from_pair(a, b, QUADWORD_BITS - count);
    case OP_PAIR_RIGHT_BY_BITS:
        return from_pair(a, b, count);
    case OP_EXTRACT_LEFT:
        return down(up(a, bytes), QUADWORD_BITS - move.bits);
    case OP_EXTRACT_RIGHT:
        return low_bits(down(a, bytes), move.bits);
    case OP_EXTRACT_PAIR_LEFT:
        return low_bits(from_pair(a, b, 2 * QUADWORD_BITS - move.bits - bytes), move.bits);
    case OP_EXTRACT_PAIR_RIGHT:
        return low_bits(from_pair(a, b, bytes), move.bits);
    case OP_INSERT_LEFT:
        return inserted(&move, QUADWORD_BITS - move.bits - bytes);
    case OP_INSERT_RIGHT:
        return inserted(&move, bytes);
    case OP_CLEAR_LEFT:
        return low_bits(a, bytes);
    case OP_CLEAR_RIGHT:
        return a & ~down(ALL_BITS, bytes);
    case OP_LEFT_BY_OCTETS:
    case OP_LEFT_BY_BITS:
    case OP_QUADWORD_LEFT:
        return up(a, count);
    case OP_RIGHT_BY_OCTETS:
    case OP_RIGHT_BY_BITS:
    case OP_QUADWORD_RIGHT:
        return down(a, count);
    case OP_QUADWORD_RIGHT_SIGNED:
        return extended(down(a, count), QUADWORD_BITS - count);
    case OP_QUADWORD_ROTATE:
        return from_pair(a, a, QUADWORD_BITS - count);
    default: {
        quadword result = 0;
        for (uint64_t lane = 0; lane < move.lanes; lane++)
            result |= up(low_bits(moved_lane(&move, lane), move.bits), lane * move.bits);
        return result;
    }
    }
}

void rule_move(struct evaluation *evaluation)
{
    const struct step_plan *plan = evaluation->plan;
    struct word count = word_known(0);
    if (plan->variant)
        count = word_masked(input_word(evaluation, plan->input_count - 1U),
                            plan->variant == WHOLE_COUNT ? UINT64_MAX : plan->variant);
    if (count.undefined) {
        rule_any(evaluation);
        return;
    }
    quadword a = quadword_of(evaluation->inputs[0].undefined, plan->inputs[0].size);
    quadword b = plan->input_count > 1 ? quadword_of(evaluation->inputs[1].undefined, plan->inputs[1].size) : 0;
    quadword_put(evaluation->outputs[0], moved_bits(plan, a, b, count.value));
}
