// The statements were made at different times, so a proof from them is only a suspicion. The chair then asks a
// question, and each rank makes a new statement. If no rank has moved between its two, then all of them were as they
// say at the moment of the question.
#include "runtime/tools/mpi/deadlock/chair.h"

#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "runtime/core/process.h"
#include "runtime/services/doorbell/doorbell.h"
#include "runtime/tools/mpi/deadlock/wording.h"

// Ranks that block together do not notice it together, so a remark about some of them waits for the rest.
enum { SHORTEST_GRACE_MS = 2000, SHORTEST_ANSWER_LIMIT_MS = 5000 };

static struct {
    const struct deadlock_board *board;
    uint64_t held_ms, next_look_ms;
    int first_missing; // all ranks below it have been seen to have a statement
    uint64_t question, asked_ms, activity_when_asked;
    bool has_remarked;
} term;

static struct map known_remarks; // those that this rank or another has made

static uint64_t timeout_ms(void)
{
    return process.options.deadlock_timeout * 1000ULL;
}

static uint64_t grace_ms(void)
{
    return max_u64(timeout_ms() / 4, SHORTEST_GRACE_MS);
}

void chair_take(const struct deadlock_board *board)
{
    term = (__typeof__(term)){.board = board, .next_look_ms = grace_ms()};
}

uint64_t chair_question(void)
{
    return term.question;
}

// ---- Statements

// Costs one lookup for as long as the same rank is missing.
static bool last_statement_has_come(const struct statement_head *own)
{
    if (term.first_missing == own->world_size)
        return false;
    while (term.first_missing < own->world_size &&
           (term.first_missing == own->rank ||
            (term.board && deadlock_board_has_statement(term.board, term.first_missing))))
        term.first_missing++;
    return term.first_missing == own->world_size;
}

static void read_statement(struct statement *statement, int rank, int world_size)
{
    size_t size = 0;
    char *bytes = deadlock_board_read_statement(term.board, rank, &size);
    if (bytes && statement_decode(statement, bytes, size) &&
        (statement->head.rank != rank || statement->head.world_size != world_size))
        statement_clear(statement);
    free(bytes);
}

// The element for this rank shares the memory of `own`.
static struct statement *read_statements(const struct statement *own)
{
    int size = own->head.world_size;
    struct statement *statements = xcalloc(size, sizeof *statements);
    bool *has_posted = xcalloc(size, sizeof *has_posted);
    if (term.board)
        deadlock_board_list_statements(term.board, has_posted, size);
    for (int rank = 0; rank < size; rank++) {
        if (rank == own->head.rank)
            statements[rank] = *own;
        else if (has_posted[rank])
            read_statement(&statements[rank], rank, size);
        else if (rank < term.first_missing)
            term.first_missing = rank;
    }
    free(has_posted);
    return statements;
}

// ---- The second look

static void ask(uint64_t question)
{
    if (term.board && question != term.question)
        deadlock_board_announce(term.board, question, "");
    if (term.board && question)
        doorbell_ring();
    term.question = question;
}

// Returns a rank that has yet to confirm that it has not moved, or NO_RANK.
static int confirm(const struct wait_graph *graph)
{
    uint64_t activity = 0;
    for (int rank = 0; rank < graph->size; rank++)
        activity = ledger_hash(activity, graph->statements[rank].head.activity);
    if (!term.question || activity != term.activity_when_asked) {
        term.activity_when_asked = activity;
        term.asked_ms = term.held_ms;
        ask(epoch_ns());
        return 0;
    }
    for (int rank = 0; rank < graph->size; rank++) {
        if (graph->statements[rank].head.question != term.question) {
            ask(term.question); // a host's cache may have hidden the question
            return rank;
        }
    }
    return NO_RANK;
}

// ---- Remarks

static bool claim_remark(uint64_t key)
{
    if (map_get(&known_remarks, key))
        return false;
    map_put(&known_remarks, key, true);
    return !term.board || deadlock_board_claim_remark(term.board, key);
}

// A healthy job may wait at the same places in every step. So a stall is news only if a rank waits at a new place, or
// if it has lasted into the next doubling of the timeout that no stall at that place has reached.
static bool is_news(const struct wait_graph *graph)
{
    uint64_t doublings = term.has_remarked ? 0 : 63 - __builtin_clzll(1 + term.held_ms / (timeout_ms() + grace_ms()));
    bool has_new_place = false;
    for (int rank = 0; rank < graph->size; rank++) {
        const struct statement *statement = &graph->statements[rank];
        for (size_t i = 0; i < statement->calls.count; i++) {
            uint64_t place = hash_bytes(&statement->calls.items[i], sizeof statement->calls.items[i]);
            has_new_place |= claim_remark(ledger_hash(place, 2 * doublings + graph->is_complete));
        }
    }
    return has_new_place;
}

// `last_line` may be empty. Returns NULL if the user has been told.
static char *remark_on(const struct wait_graph *graph, const char *last_line)
{
    if ((!graph->is_complete && term.held_ms < grace_ms()) || !is_news(graph))
        return NULL;
    term.has_remarked = true;
    char *lines = wording_of_stall(graph);
    char *remark =
        xasprintf("MPI calls have been waiting for %ld s or more. They may yet finish, so the job runs on:\n%s%s",
                  process.options.deadlock_timeout, lines, last_line);
    free(lines);
    return remark;
}

static struct ruling rule(const struct wait_graph *graph)
{
    bool is_stuck = wait_graph_is_stuck(graph);
    bool has_rivals = graph->is_complete && term.board && deadlock_board_has_rivals(term.board);
    if (!is_stuck || has_rivals) {
        ask(0);
        term.next_look_ms = term.held_ms < grace_ms() ? grace_ms() : term.held_ms + grace_ms();
        return (struct ruling){
            .remark =
                remark_on(graph, has_rivals ? "\n  these ranks may be of different jobs in one run directory" : "")};
    }
    int silent_rank = confirm(graph);
    if (silent_rank == NO_RANK)
        return (struct ruling){.cycle = wording_of_cycle(graph)};
    uint64_t open_ms = term.held_ms - term.asked_ms;
    term.next_look_ms = term.held_ms + min_u64(open_ms / 4, grace_ms());
    if (open_ms < max_u64(grace_ms(), SHORTEST_ANSWER_LIMIT_MS))
        return (struct ruling){0};
    char *line = xasprintf("\n  rank %d: does not answer, so it may be stopped", silent_rank);
    struct ruling ruling = {.remark = remark_on(graph, line)};
    free(line);
    return ruling;
}

struct ruling chair_step(const struct statement *own, uint64_t elapsed_ms)
{
    term.held_ms += elapsed_ms;
    if (!last_statement_has_come(&own->head) && term.held_ms < term.next_look_ms)
        return (struct ruling){0};
    struct statement *statements = read_statements(own);
    struct wait_graph graph = wait_graph_make(statements, own->head.world_size);
    struct ruling ruling = rule(&graph);
    wait_graph_free(&graph);
    for (int rank = 0; rank < own->head.world_size; rank++)
        if (rank != own->head.rank)
            statement_clear(&statements[rank]);
    free(statements);
    return ruling;
}
