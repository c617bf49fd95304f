// The proof of a deadlock. A rank that is in a call starts nothing new, so if no call can return with what has been
// started already, none ever will.
//
// Every estimate errs towards going on. For a receive that takes an upper bound on the messages that are outstanding,
// and for a send a lower one.
#include "runtime/tools/mpi/deadlock/wait_graph.h"

#include <stdlib.h>

// Sent, and not known to have been received.
struct outstanding {
    int64_t count;
    uint64_t hash_sum;
};

// The statements, indexed.
struct tables {
    const struct wait_graph *graph;
    struct map balances;    // owns a `struct outstanding` by sender or ANY_RANK, receiver and slot
    struct map posted;      // how many receives, by rank and envelope
    struct map progress;    // by rank and identity
    struct map collectives; // the assessment of the first wait of each, since every member has the same
};

static uint64_t balance_key(int sender, int receiver, uint16_t slot)
{
    return ledger_hash(ledger_hash((uint32_t)sender, (uint32_t)receiver), slot);
}

static uint64_t posted_key(int rank, struct envelope envelope)
{
    return ledger_hash(ledger_hash(envelope_hash(envelope), (uint32_t)envelope.peer), rank);
}

static void add_to_balance(struct tables *tables, int sender, int receiver, const struct message_count *count)
{
    uint64_t key = balance_key(sender, receiver, count->slot);
    struct outstanding *balance = map_get_pointer(&tables->balances, key);
    if (!balance) {
        balance = xcalloc(1, sizeof *balance);
        map_put(&tables->balances, key, (uint64_t)balance);
    }
    balance->count = (int64_t)(count->is_sent ? balance->count + count->count : balance->count - count->count);
    balance->hash_sum += count->is_sent ? count->hash_sum : -count->hash_sum;
}

static void index_statement(struct tables *tables, int rank)
{
    const struct statement *statement = &tables->graph->statements[rank];
    for (size_t i = 0; i < statement->counts.count; i++) {
        const struct message_count *count = &statement->counts.items[i];
        int sender = count->is_sent ? rank : count->peer, receiver = count->is_sent ? count->peer : rank;
        if (!tables->graph->statements[count->peer].calls.count)
            continue;
        add_to_balance(tables, sender, receiver, count);
        add_to_balance(tables, ANY_RANK, receiver, count);
    }
    for (size_t i = 0; i < statement->receives.count; i++) {
        uint64_t key = posted_key(rank, statement->receives.items[i]);
        map_put(&tables->posted, key, map_get(&tables->posted, key) + 1);
    }
    for (size_t i = 0; i < statement->comms.count; i++)
        map_put(&tables->progress, ledger_hash(statement->comms.items[i].identity, rank),
                (uint64_t)&statement->comms.items[i]);
}

static struct outstanding outstanding(const struct tables *tables, int sender, int receiver, struct envelope envelope)
{
    const struct outstanding *balance =
        map_get_pointer(&tables->balances, balance_key(sender, receiver, envelope_slot(envelope)));
    return balance ? *balance : (struct outstanding){0};
}

static bool all_have_envelope(struct outstanding messages, struct envelope envelope)
{
    return messages.hash_sum == (uint64_t)messages.count * envelope_hash(envelope);
}

static const struct comm_progress *progress_of(const struct tables *tables, int rank, uint64_t identity)
{
    return map_get_pointer(&tables->progress, ledger_hash(identity, rank));
}

static struct assessment assess_receive(const struct tables *tables, int rank, const struct wait *wait)
{
    const struct statement *statement = &tables->graph->statements[rank];
    struct outstanding messages = outstanding(tables, wait->envelope.peer, rank, wait->envelope);
    uint64_t most = (uint64_t)messages.count - (messages.count && !all_have_envelope(messages, wait->envelope));
    int needed = wait->envelope.peer;
    if (needed == ANY_RANK)
        needed = wait->range_count ? statement->ranges.items[wait->first_range].first : rank;
    bool is_stuck = wait->envelope.peer != NO_RANK && most < wait->position;
    return (struct assessment){is_stuck ? OUTLOOK_STUCK : OUTLOOK_MAY_FINISH, needed, NULL};
}

static uint64_t matching_receives(const struct tables *tables, int sender, struct envelope sent)
{
    const struct envelope matches[] = {{sent.comm, sender, sent.tag},
                                       {sent.comm, sender, ANY_TAG},
                                       {sent.comm, ANY_RANK, sent.tag},
                                       {sent.comm, ANY_RANK, ANY_TAG}};
    uint64_t count = 0;
    for (size_t i = 0; i < COUNT_OF(matches); i++)
        count += map_get(&tables->posted, posted_key(sent.peer, matches[i]));
    return count;
}

// Messages with one envelope are matched in order, so those that no receive can have taken are the last ones.
static struct assessment assess_send(const struct tables *tables, int rank, const struct wait *wait)
{
    const struct statement *statements = tables->graph->statements;
    int peer = wait->envelope.peer;
    struct assessment assessment = {OUTLOOK_MAY_FINISH, peer, NULL};
    const struct comm_progress *own = progress_of(tables, rank, wait->envelope.comm);
    struct outstanding messages = outstanding(tables, rank, peer, wait->envelope);
    if (peer < 0 || !own || own->has_twin || !all_have_envelope(messages, wait->envelope))
        return assessment;
    uint64_t may_be_taken = matching_receives(tables, rank, wait->envelope) + statements[rank].head.doubtful_messages +
                            statements[peer].head.doubtful_messages;
    if ((uint64_t)messages.count >= may_be_taken + wait->position)
        assessment.outlook = wait->kind == WAIT_SEND ? OUTLOOK_NEEDS_BUFFERING : OUTLOOK_STUCK;
    return assessment;
}

static bool forms_differ(const struct collective_form *a, const struct collective_form *b)
{
    return a->function != b->function || a->root != b->root ||
           (a->block_bytes >= 0 && b->block_bytes >= 0 && a->block_bytes != b->block_bytes);
}

// What one member means for a collective. It has no `needed_rank` if it has made the same call, or may have.
static struct assessment assess_member(const struct tables *tables, const struct wait *wait, bool has_twin, int member)
{
    const struct comm_progress *progress = progress_of(tables, member, wait->envelope.comm);
    if (!progress) {
        bool is_waiting = tables->graph->statements[member].calls.count;
        return (struct assessment){OUTLOOK_MAY_FINISH, is_waiting ? NO_RANK : member, NULL};
    }
    // A rank may leave a collective with a root before all have entered it.
    enum outlook without_member = wait->form.root == NO_RANK ? OUTLOOK_STUCK : OUTLOOK_NEEDS_BUFFERING;
    if (progress->entered < wait->position)
        return (struct assessment){without_member, member, NULL};
    const struct collective_form *form = &progress->forms[wait->position % REMEMBERED_FORMS];
    if (!has_twin && !progress->has_twin && progress->entered - wait->position < REMEMBERED_FORMS &&
        forms_differ(form, &wait->form))
        return (struct assessment){OUTLOOK_NEEDS_BUFFERING, member, form};
    return (struct assessment){OUTLOOK_MAY_FINISH, NO_RANK, NULL};
}

static bool is_better_reason(struct assessment candidate, struct assessment best)
{
    return candidate.outlook > best.outlook ||
           (candidate.outlook == best.outlook && best.needed_rank < 0 && candidate.needed_rank >= 0);
}

static void assess_collective(struct tables *tables, int rank, const struct wait *wait, struct assessment *result)
{
    const struct rank_range *ranges = tables->graph->statements[rank].ranges.items + wait->first_range;
    const struct comm_progress *own = progress_of(tables, rank, wait->envelope.comm);
    bool has_twin = !own || own->has_twin;
    uint64_t facts[] = {wait->envelope.comm, wait->position, has_twin, hash_bytes(&wait->form, sizeof wait->form),
                        hash_bytes(ranges, wait->range_count * sizeof *ranges)};
    uint64_t key = hash_bytes(facts, sizeof facts);
    const struct assessment *known = map_get_pointer(&tables->collectives, key);
    if (known) {
        *result = *known;
        return;
    }
    *result = (struct assessment){OUTLOOK_MAY_FINISH, NO_RANK, NULL};
    for (uint32_t i = 0; i < wait->range_count; i++) {
        for (int member = ranges[i].first; member - ranges[i].first < ranges[i].count; member++) {
            struct assessment assessment = assess_member(tables, wait, has_twin, member);
            if (is_better_reason(assessment, *result))
                *result = assessment;
        }
    }
    map_put(&tables->collectives, key, (uint64_t)result);
}

static struct assessment *assess_rank(struct tables *tables, int rank)
{
    const struct statement *statement = &tables->graph->statements[rank];
    struct assessment *assessments = xcalloc(statement->waits.count + 1, sizeof *assessments);
    for (size_t i = 0; i < statement->waits.count; i++) {
        const struct wait *wait = &statement->waits.items[i];
        if (wait->kind == WAIT_COLLECTIVE)
            assess_collective(tables, rank, wait, &assessments[i]);
        else if (wait->kind == WAIT_UNKNOWN)
            assessments[i] = (struct assessment){OUTLOOK_MAY_FINISH, wait->envelope.peer, NULL};
        else if (wait->kind == WAIT_SEND || wait->kind == WAIT_SYNCHRONOUS_SEND)
            assessments[i] = assess_send(tables, rank, wait);
        else
            assessments[i] = assess_receive(tables, rank, wait);
    }
    return assessments;
}

struct wait_graph wait_graph_make(const struct statement *statements, int size)
{
    struct wait_graph graph = {statements, size, true, true, xcalloc(size, sizeof(void *))};
    struct tables tables = {.graph = &graph};
    for (int rank = 0; rank < size; rank++) {
        graph.is_complete &= statements[rank].calls.count != 0;
        index_statement(&tables, rank);
    }
    for (int rank = 0; rank < size; rank++)
        graph.assessments[rank] = assess_rank(&tables, rank);
    for (size_t i = 0; i < tables.balances.capacity; i++) {
        struct outstanding *balance = (struct outstanding *)tables.balances.entries[i].value;
        graph.is_consistent &= !balance || balance->count > 0 || (!balance->count && !balance->hash_sum);
        free(balance);
    }
    map_clear(&tables.balances);
    map_clear(&tables.posted);
    map_clear(&tables.progress);
    map_clear(&tables.collectives);
    return graph;
}

void wait_graph_free(struct wait_graph *graph)
{
    for (int rank = 0; rank < graph->size; rank++)
        free(graph->assessments[rank]);
    free((void *)graph->assessments);
}

bool wait_graph_rank_is_stuck(const struct wait_graph *graph, int rank)
{
    const struct statement *statement = &graph->statements[rank];
    bool has_stuck_wait = false, may_be_moving = false;
    for (size_t i = 0; i < statement->waits.count; i++) {
        has_stuck_wait |= graph->assessments[rank][i].outlook == OUTLOOK_STUCK;
        may_be_moving |= graph->assessments[rank][i].outlook == OUTLOOK_MAY_FINISH;
        if (i + 1 < statement->waits.count && !statement->waits.items[i + 1].starts_group)
            continue;
        if (may_be_moving && !has_stuck_wait)
            return false;
        has_stuck_wait = may_be_moving = false;
    }
    return statement->waits.count != 0;
}

bool wait_graph_is_stuck(const struct wait_graph *graph)
{
    for (int rank = 0; rank < graph->size; rank++)
        if (graph->statements[rank].head.obstacle || !wait_graph_rank_is_stuck(graph, rank))
            return false;
    return graph->is_consistent;
}

struct assessment wait_graph_reason(const struct wait_graph *graph, int rank, size_t call)
{
    const struct statement *statement = &graph->statements[rank];
    struct assessment best = {OUTLOOK_MAY_FINISH, NO_RANK, NULL};
    for (size_t i = 0; i < statement->waits.count; i++)
        if (statement->waits.items[i].call == call && is_better_reason(graph->assessments[rank][i], best))
            best = graph->assessments[rank][i];
    return best;
}
