// The library does not say which operations have matched, so this errs towards patience: whatever could be a transfer
// in progress gets the time that it would need on a very slow link.
#include "runtime/tools/mpi/wait_graph.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NAMED_WAITS = 4, MOST_CYCLE_LINES = 32 };

static const struct wait *waits_end(const struct blocked_rank *rank)
{
    return rank->waits + rank->wait_count;
}

static bool message_matches(const struct wait *send, int sender, const struct wait *receive)
{
    return receive->kind == WAIT_RECEIVE && receive->comm_identity == send->comm_identity &&
           (receive->peer == WAIT_ANY || receive->peer == sender) &&
           (receive->tag == WAIT_ANY || receive->tag == send->tag);
}

static bool is_in_collective(const struct blocked_rank *rank, const struct wait *collective)
{
    for (const struct wait *wait = rank->waits; wait < waits_end(rank); wait++)
        if (wait->kind == WAIT_COLLECTIVE && wait->urgency == WAIT_BLOCKING &&
            wait->comm_identity == collective->comm_identity && wait->tag == collective->tag &&
            wait->agreed_bytes == collective->agreed_bytes && !strcmp(wait->function, collective->function))
            return true;
    return false;
}

static bool all_have_joined(const struct blocked_rank *ranks, int count, const struct wait *collective)
{
    uint32_t joined = 0;
    for (int i = 0; i < count; i++)
        joined += is_in_collective(&ranks[i], collective);
    return joined >= collective->comm_size;
}

// The bytes that may be moving on account of one wait, or UINT64_MAX if it is sure to finish.
static uint64_t bytes_under_way(const struct blocked_rank *ranks, int count, int rank, const struct wait *wait)
{
    if (wait->kind == WAIT_COLLECTIVE && wait->urgency == WAIT_BLOCKING && all_have_joined(ranks, count, wait))
        return UINT64_MAX;
    if (wait->kind == WAIT_COLLECTIVE || wait->kind == WAIT_OTHER)
        return wait->bytes;
    uint64_t bytes = 0;
    if (wait->kind == WAIT_SEND && wait->peer >= 0 && wait->peer < count) {
        for (const struct wait *receive = ranks[wait->peer].waits; receive < waits_end(&ranks[wait->peer]); receive++) {
            if (!message_matches(wait, rank, receive))
                continue;
            if (wait->urgency == WAIT_BLOCKING && receive->urgency == WAIT_BLOCKING)
                return UINT64_MAX;
            bytes = wait->bytes;
        }
    }
    return bytes;
}

bool wait_graph_is_stuck(const struct blocked_rank *ranks, int count, uint64_t timeout_ms)
{
    uint64_t all_blocked_ms = UINT64_MAX, most_bytes = 0;
    for (int i = 0; i < count; i++) {
        if (ranks[i].unseen_ms)
            return false;
        uint64_t bytes = 0;
        for (const struct wait *wait = ranks[i].waits; wait < waits_end(&ranks[i]); wait++) {
            uint64_t more = bytes_under_way(ranks, count, i, wait);
            if (more == UINT64_MAX)
                return false;
            bytes += more;
        }
        most_bytes = max_u64(most_bytes, bytes);
        all_blocked_ms = min_u64(all_blocked_ms, ranks[i].blocked_ms);
    }
    return all_blocked_ms >= timeout_ms + most_bytes / SLOWEST_BYTES_PER_MS;
}

static void describe_wait(FILE *stream, const struct wait *wait)
{
    if (wait->kind == WAIT_COLLECTIVE)
        fprintf(stream, " on a communicator of %u ranks", wait->comm_size);
    else if (wait->peer != WAIT_ANY)
        fprintf(stream, " %s rank %d", wait->kind == WAIT_RECEIVE ? "from" : "to", wait->peer);
    else if (wait->kind == WAIT_RECEIVE)
        fputs(" from any rank", stream);
    if (wait->kind == WAIT_COLLECTIVE && wait->tag != WAIT_ANY)
        fprintf(stream, ", root rank %d", wait->tag);
    if (wait->agreed_bytes)
        fprintf(stream, ", %" PRIu64 " bytes", wait->agreed_bytes);
    if (wait->kind != WAIT_SEND && wait->kind != WAIT_RECEIVE)
        return;
    if (wait->tag == WAIT_ANY)
        fputs(", any tag", stream);
    else
        fprintf(stream, ", tag %d", wait->tag);
}

static bool is_awaited(const struct wait *wait)
{
    return wait->kind != WAIT_MEMBERS && wait->urgency != WAIT_POSTED;
}

static FILE *open_text(char **text, size_t *size)
{
    FILE *stream = open_memstream(text, size);
    if (!stream)
        fatal("out of memory");
    return stream;
}

char *wait_graph_describe_rank(const struct blocked_rank *rank)
{
    char *text;
    size_t size, named = 0;
    FILE *stream = open_text(&text, &size);
    fputs(rank->call, stream);
    for (const struct wait *wait = rank->waits; wait < waits_end(rank); wait++) {
        if (!is_awaited(wait) || named++ >= MOST_NAMED_WAITS)
            continue;
        if (named > 1)
            fputs(" and", stream);
        if (strcmp(wait->function, rank->call) != 0)
            fprintf(stream, "%s %s", named > 1 ? "" : " for", wait->function);
        describe_wait(stream, wait);
    }
    if (named > MOST_NAMED_WAITS)
        fprintf(stream, " and %zu more", named - MOST_NAMED_WAITS);
    fclose(stream);
    return text;
}

static bool has_match(const struct blocked_rank *ranks, int rank, const struct wait *wait)
{
    for (const struct wait *other = ranks[wait->peer].waits; other < waits_end(&ranks[wait->peer]); other++)
        if (wait->kind == WAIT_SEND
                ? message_matches(wait, rank, other)
                : other->kind == WAIT_SEND && other->peer == rank && message_matches(other, wait->peer, wait))
            return true;
    return false;
}

// A rank that this one needs, or WAIT_ANY. A message with no partner is a better reason than one that has one.
static int needed_rank(const struct blocked_rank *ranks, int count, int rank)
{
    int fallback = WAIT_ANY;
    const struct wait *owner = NULL;
    for (const struct wait *wait = ranks[rank].waits; wait < waits_end(&ranks[rank]); wait++) {
        if (wait->kind != WAIT_MEMBERS)
            owner = wait;
        if (!owner || !is_awaited(owner) || wait->peer < 0 || wait->peer >= count)
            continue;
        if (wait == owner && !has_match(ranks, rank, wait))
            return wait->peer;
        if (wait == owner)
            fallback = wait->peer;
        for (int member = wait->peer; wait != owner && member < wait->peer + wait->tag && member < count; member++)
            if (member != rank && (owner->kind != WAIT_COLLECTIVE || !is_in_collective(&ranks[member], owner)))
                return member;
    }
    return fallback;
}

char *wait_graph_describe_cycle(const struct blocked_rank *ranks, int count)
{
    int *next = xcalloc(count, sizeof *next), first = 0;
    bool *is_visited = xcalloc(count, sizeof *is_visited);
    while (!is_visited[first]) {
        is_visited[first] = true;
        next[first] = needed_rank(ranks, count, first);
        first = next[first] = next[first] == WAIT_ANY ? first : next[first];
    }

    char *text;
    size_t size;
    FILE *stream = open_text(&text, &size);
    fputs("The cycle of waits:", stream);
    int rank = first, lines = 0;
    do {
        char *call = lines++ < MOST_CYCLE_LINES ? wait_graph_describe_rank(&ranks[rank]) : NULL;
        if (call)
            fprintf(stream, "\n  rank %d waits for rank %d in %s", rank, next[rank], call);
        free(call);
        rank = next[rank];
    } while (rank != first);
    if (lines > MOST_CYCLE_LINES)
        fprintf(stream, "\n  and so on, through %d more ranks", lines - MOST_CYCLE_LINES);
    fclose(stream);
    free(is_visited);
    free(next);
    return text;
}
