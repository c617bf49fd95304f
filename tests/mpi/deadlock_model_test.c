// The proof of deadlock against a model of MPI. Ranks start random operations while a network delivers some of their
// messages, and then all wait. A search through every order of the remaining deliveries says whether any call can
// return.
#include <stdlib.h>

#include "runtime/tools/mpi/deadlock/wait_graph.h"
#include "tests/unit/unit.h"

enum { RANKS = 3, COMMS = 3, MOST_OPERATIONS = 16, JOBS = 20000 };
enum kind { SEND, SYNCHRONOUS_SEND, RECEIVE, COLLECTIVE };

struct operation {
    enum kind kind;
    int rank, comm, peer, tag;
    uint64_t sequence, sends_before;
    int partner;       // the index of the operation that it has matched, or -1
    bool is_buffered;  // a standard send that finished at once
    bool has_arrived;  // a send whose envelope is at the receiver
    bool is_cancelled; // in time, so it matches nothing
    bool is_gone;      // the rank has completed or freed its request
    bool is_awaited;
};

struct job {
    struct operation operations[MOST_OPERATIONS];
    int count;
    uint64_t entered[RANKS][COMMS];
    bool needs_all[RANKS];
};

// A plain job has nothing that the proof may be unsure of: no wildcards, shared slots, twins, buffering or lost
// requests.
struct run {
    struct job job;
    bool is_plain;
    uint64_t seed;
    struct ledger ledgers[RANKS];
    struct comm_account *accounts[RANKS][COMMS];
};

static const struct collective_form barrier = {1, NO_RANK, -1};

static int pick(struct run *run, int choices)
{
    return (int)(test_random(&run->seed) % choices);
}

// ---- The model

static bool matches(const struct operation *send, const struct operation *receive)
{
    return send->kind <= SYNCHRONOUS_SEND && receive->kind == RECEIVE && send->has_arrived && send->partner < 0 &&
           receive->partner < 0 && !send->is_cancelled && !receive->is_cancelled && send->comm == receive->comm &&
           send->peer == receive->rank && (receive->peer == ANY_RANK || receive->peer == send->rank) &&
           (receive->tag == ANY_TAG || receive->tag == send->tag);
}

// For a send that has just arrived or a receive that has just been posted: the oldest partner wins.
static void match(struct job *job, int index)
{
    struct operation *own = &job->operations[index];
    for (int i = 0; i < job->count; i++) {
        if (matches(own, &job->operations[i]) || matches(&job->operations[i], own)) {
            own->partner = i;
            job->operations[i].partner = index;
        }
    }
}

// Messages between two ranks on one communicator never overtake each other.
static bool deliver(struct job *job, int index)
{
    struct operation *send = &job->operations[index];
    if (send->kind > SYNCHRONOUS_SEND || send->has_arrived)
        return false;
    for (const struct operation *earlier = job->operations; earlier < send; earlier++)
        if (earlier->kind <= SYNCHRONOUS_SEND && !earlier->has_arrived && earlier->rank == send->rank &&
            earlier->peer == send->peer && earlier->comm == send->comm)
            return false;
    send->has_arrived = true;
    match(job, index);
    return true;
}

static bool can_finish(const struct job *job, const struct operation *operation)
{
    if (operation->kind != COLLECTIVE)
        return operation->partner >= 0 || operation->is_buffered || operation->is_cancelled;
    for (int rank = 0; rank < RANKS; rank++)
        if (job->entered[rank][operation->comm] < operation->sequence)
            return false;
    return true;
}

static bool call_returns(const struct job *job, int rank, bool (*is_over)(const struct job *, const struct operation *))
{
    bool all = true, any = false;
    for (const struct operation *operation = job->operations; operation < job->operations + job->count; operation++) {
        if (operation->rank == rank && operation->is_awaited) {
            all &= is_over(job, operation);
            any |= is_over(job, operation);
        }
    }
    return job->needs_all[rank] ? all : any;
}

static bool can_go_on(const struct job *job)
{
    for (int rank = 0; rank < RANKS; rank++)
        if (call_returns(job, rank, can_finish))
            return true;
    // Deliveries to different ranks are independent, so one order of the ranks will do.
    for (int receiver = 0; receiver < RANKS; receiver++) {
        bool has_delivered = false;
        for (int i = 0; i < job->count; i++) {
            struct job next = *job;
            if (job->operations[i].peer != receiver || !deliver(&next, i))
                continue;
            has_delivered = true;
            if (can_go_on(&next))
                return true;
        }
        if (has_delivered)
            break;
    }
    return false;
}

// ---- The ranks, which tell their ledgers only what the runtime would know

static struct envelope envelope_of(const struct run *run, const struct operation *operation)
{
    return (struct envelope){run->accounts[operation->rank][operation->comm]->progress.identity, operation->peer,
                             operation->tag};
}

static void start_operation(struct run *run, int rank)
{
    static const int tags[] = {0, 0, 0, 1, TAG_SLOTS};
    static const enum kind kinds[] = {SEND, SEND, SYNCHRONOUS_SEND, RECEIVE, RECEIVE, RECEIVE, COLLECTIVE};
    struct operation *operation = &run->job.operations[run->job.count++];
    *operation = (struct operation){.kind = kinds[pick(run, COUNT_OF(kinds))], .rank = rank, .partner = -1};
    operation->comm = pick(run, 2) ? 0 : pick(run, COMMS);
    operation->peer = pick(run, 3) ? !rank : pick(run, RANKS);
    operation->tag = tags[pick(run, (int)COUNT_OF(tags) - run->is_plain)];
    if (operation->kind == COLLECTIVE) {
        operation->sequence = ++run->job.entered[rank][operation->comm];
        ledger_enter_collective(run->accounts[rank][operation->comm], operation->sequence, barrier);
    } else if (operation->kind == RECEIVE) {
        operation->peer = !run->is_plain && !pick(run, 4) ? ANY_RANK : operation->peer;
        operation->tag = !run->is_plain && !pick(run, 4) ? ANY_TAG : operation->tag;
        match(&run->job, run->job.count - 1);
    } else {
        operation->kind = run->is_plain ? SYNCHRONOUS_SEND : operation->kind;
        operation->is_buffered = operation->kind == SEND && pick(run, 2);
        operation->sends_before = ledger_sent(&run->ledgers[rank], envelope_of(run, operation));
        ledger_count_send(&run->ledgers[rank], envelope_of(run, operation));
    }
}

static void complete(struct run *run, struct operation *operation)
{
    if (operation->is_gone || !can_finish(&run->job, operation))
        return;
    operation->is_gone = true;
    if (operation->kind != RECEIVE || operation->is_cancelled)
        return;
    const struct operation *send = &run->job.operations[operation->partner];
    ledger_count_receive(&run->ledgers[operation->rank],
                         (struct envelope){envelope_of(run, operation).comm, send->rank, send->tag});
}

static void cancel_or_free(struct run *run, struct operation *operation)
{
    if (operation->is_gone || operation->is_cancelled || operation->kind == COLLECTIVE)
        return;
    if (operation->partner < 0 && pick(run, 2)) {
        operation->is_cancelled = true;
        run->ledgers[operation->rank].doubtful_messages += operation->kind != RECEIVE;
    } else {
        operation->is_gone = true;
        run->ledgers[operation->rank].doubtful_messages += operation->kind == RECEIVE;
    }
}

static void run_randomly(struct run *run)
{
    for (int rank = 0; rank < RANKS; rank++)
        for (int comm = 0; comm < COMMS; comm++)
            run->accounts[rank][comm] =
                ledger_open(&run->ledgers[rank], 100 + 10 * (run->is_plain || run->seed & 1 ? comm : comm / 2), true);
    for (int wanted = 1 + pick(run, MOST_OPERATIONS - RANKS); run->job.count < wanted;) {
        start_operation(run, pick(run, RANKS));
        for (int steps = pick(run, 6); steps > 0; steps--) {
            deliver(&run->job, pick(run, run->job.count));
            complete(run, &run->job.operations[pick(run, run->job.count)]);
        }
        if (!run->is_plain && !pick(run, 12))
            cancel_or_free(run, &run->job.operations[pick(run, run->job.count)]);
    }
    for (int rank = 0; rank < RANKS; rank++) {
        run->job.needs_all[rank] = pick(run, 3);
        bool has_any = false;
        for (struct operation *each = run->job.operations; each < run->job.operations + run->job.count; each++)
            if (each->rank == rank && !each->is_gone && pick(run, 2))
                has_any = each->is_awaited = true;
        if (!has_any) {
            start_operation(run, rank);
            run->job.operations[run->job.count - 1].is_awaited = true;
        }
    }
}

static void state_operation(struct statement *statement, struct run *run, const struct operation *operation)
{
    static const enum wait_kind kinds[] = {WAIT_SEND, WAIT_SYNCHRONOUS_SEND, WAIT_RECEIVE, WAIT_COLLECTIVE};
    struct wait wait = {.kind = operation->is_cancelled ? WAIT_UNKNOWN : kinds[operation->kind],
                        .starts_group = !run->job.needs_all[operation->rank],
                        .envelope = envelope_of(run, operation),
                        .position = operation->sequence,
                        .form = barrier};
    if (operation->kind == RECEIVE)
        wait.position =
            statement_add_receive(statement, wait.envelope, operation->is_cancelled ? 0 : 1 + operation->comm);
    else if (operation->kind != COLLECTIVE)
        wait.position = ledger_sent(&run->ledgers[operation->rank], wait.envelope) - operation->sends_before;
    if (!operation->is_awaited)
        return;
    statement_add_wait(statement, wait, "MPI_X");
    for (int member = 0; operation->kind == COLLECTIVE && member < RANKS; member++)
        statement_add_member(statement, member);
}

// Frees the ledgers.
static bool is_proved_stuck(struct run *run)
{
    struct statement statements[RANKS] = {0};
    for (int rank = 0; rank < RANKS; rank++) {
        statement_add_ledger(&statements[rank], &run->ledgers[rank]);
        statement_add_call(&statements[rank], "MPI_Wait");
    }
    for (const struct operation *each = run->job.operations; each < run->job.operations + run->job.count; each++)
        if (!each->is_gone)
            state_operation(&statements[each->rank], run, each);
    struct wait_graph graph = wait_graph_make(statements, RANKS);
    bool is_stuck = wait_graph_is_stuck(&graph);
    wait_graph_free(&graph);
    for (int rank = 0; rank < RANKS; rank++) {
        statement_clear(&statements[rank]);
        ledger_clear(&run->ledgers[rank]);
    }
    return is_stuck;
}

static bool needs_no_peer(const struct job *job, const struct operation *operation)
{
    (void)job;
    return operation->is_buffered;
}

// A call that waits only for sends that have been buffered returns at once, so no watchdog ever sees it.
static bool are_all_blocked(const struct job *job)
{
    for (int rank = 0; rank < RANKS; rank++)
        if (call_returns(job, rank, needs_no_peer))
            return false;
    return true;
}

START_TEST(no_job_is_called_stuck_if_some_schedule_goes_on)
{
    int proofs = 0;
    for (uint64_t seed = 0; seed < 5ULL * JOBS; seed++) {
        struct run run = {.seed = seed};
        run_randomly(&run);
        if (!is_proved_stuck(&run) || !are_all_blocked(&run.job))
            continue;
        proofs++;
        if (can_go_on(&run.job))
            ck_abort_msg("a false proof with seed %d", (int)seed);
    }
    ck_assert_int_gt(proofs, JOBS / 2);
}
END_TEST

START_TEST(a_plain_job_is_called_stuck_exactly_when_it_is)
{
    int proofs = 0;
    for (uint64_t seed = 0; seed < JOBS; seed++) {
        struct run run = {.seed = seed, .is_plain = true};
        run_randomly(&run);
        bool is_stuck = is_proved_stuck(&run);
        proofs += is_stuck;
        if (is_stuck == can_go_on(&run.job))
            ck_abort_msg("%s with seed %d", is_stuck ? "a false proof" : "no proof", (int)seed);
    }
    ck_assert_int_gt(proofs, JOBS / 10);
    ck_assert_int_lt(proofs, JOBS - JOBS / 10);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("model");
    tcase_set_timeout(tests, 120);
    tcase_add_test(tests, no_job_is_called_stuck_if_some_schedule_goes_on);
    tcase_add_test(tests, a_plain_job_is_called_stuck_exactly_when_it_is);
    Suite *suite = suite_create("deadlock model");
    suite_add_tcase(suite, tests);
    return suite;
}
