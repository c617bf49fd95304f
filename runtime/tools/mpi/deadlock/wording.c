// The texts of deadlock findings, and of remarks about ranks that wait.
#include "runtime/tools/mpi/deadlock/wording.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"

enum { MOST_NAMED_WAITS = 4, MOST_LINES = 32 };

static void print_collective(FILE *stream, const struct wait *wait)
{
    fprintf(stream, " on a communicator of %" PRIu64 " ranks", wait->comm_size);
    if (wait->form.root != NO_RANK)
        fprintf(stream, ", root rank %d", wait->form.root);
    if (wait->form.block_bytes > 0)
        fprintf(stream, ", %" PRId64 " bytes", wait->form.block_bytes);
}

static void print_partner(FILE *stream, const struct wait *wait)
{
    bool is_incoming = wait->kind == WAIT_RECEIVE || wait->kind == WAIT_EPOCH;
    if (wait->envelope.peer >= 0)
        fprintf(stream, " %s rank %d", is_incoming ? "from" : "to", wait->envelope.peer);
    else if (wait->kind == WAIT_RECEIVE)
        fputs(wait->envelope.peer == ANY_RANK ? " from any rank" : " from another job", stream);
    if (wait->kind == WAIT_UNKNOWN || wait->kind == WAIT_EPOCH)
        return;
    if (wait->envelope.tag == ANY_TAG)
        fputs(", any tag", stream);
    else
        fprintf(stream, ", tag %d", wait->envelope.tag);
}

// `assessments` may be NULL. With them, a call that has waits with no partner is described by those alone.
static void print_call(FILE *stream, const struct statement *statement, size_t call,
                       const struct assessment *assessments)
{
    const char *function = statement->calls.items[call].function;
    bool has_unmatched = false;
    for (size_t i = 0; assessments && i < statement->waits.count; i++)
        has_unmatched |= statement->waits.items[i].call == call && assessments[i].outlook != OUTLOOK_MAY_FINISH;
    size_t named = 0;
    fputs(function, stream);
    for (size_t i = 0; i < statement->waits.count; i++) {
        const struct wait *wait = &statement->waits.items[i];
        if (wait->call != call || (has_unmatched && assessments[i].outlook == OUTLOOK_MAY_FINISH) ||
            named++ >= MOST_NAMED_WAITS)
            continue;
        if (named > 1)
            fputs(" and", stream);
        if (strcmp(wait->function, function) != 0)
            fprintf(stream, "%s %s", named > 1 ? "" : " for", wait->function);
        (wait->kind == WAIT_COLLECTIVE ? print_collective : print_partner)(stream, wait);
    }
    if (named > MOST_NAMED_WAITS)
        fprintf(stream, " and %zu more", named - MOST_NAMED_WAITS);
}

char *wording_of_call(const struct statement *statement, size_t call)
{
    struct text text;
    text_open(&text);
    print_call(text.stream, statement, call, NULL);
    return text_close(&text);
}

static void print_mismatch(FILE *stream, const struct wait_graph *graph, int rank, struct assessment reason)
{
    const struct statement *statement = &graph->statements[rank];
    const struct collective_form *other = reason.other_form;
    size_t index = 0;
    while (graph->assessments[rank][index].other_form != other)
        index++;
    const struct collective_form *own = &statement->waits.items[index].form;
    if (other->function != own->function)
        fprintf(stream, ", but rank %d called another collective", reason.needed_rank);
    else if (other->root != own->root)
        fprintf(stream, ", but rank %d gave root rank %d", reason.needed_rank, other->root);
    else
        fprintf(stream, ", but rank %d gave %" PRId64 " bytes", reason.needed_rank, other->block_bytes);
}

// What follows "rank 0 waits".
static void print_wait(FILE *stream, const struct wait_graph *graph, int rank, size_t call)
{
    struct assessment reason = wait_graph_reason(graph, rank, call);
    if (reason.needed_rank >= 0)
        fprintf(stream, " for rank %d", reason.needed_rank);
    fputs(" in ", stream);
    print_call(stream, &graph->statements[rank], call, graph->assessments[rank]);
    if (reason.other_form)
        print_mismatch(stream, graph, rank, reason);
}

static int next_in_cycle(const struct wait_graph *graph, int rank)
{
    int needed = wait_graph_reason(graph, rank, 0).needed_rank;
    return needed < 0 ? rank : needed;
}

char *wording_of_cycle(const struct wait_graph *graph)
{
    int first = 0, lines = 0;
    bool *is_visited = xcalloc(graph->size, sizeof *is_visited);
    for (; !is_visited[first]; first = next_in_cycle(graph, first))
        is_visited[first] = true;
    free(is_visited);

    struct text text;
    text_open(&text);
    fputs("The cycle of waits:", text.stream);
    for (int rank = first; !lines || rank != first; rank = next_in_cycle(graph, rank)) {
        if (lines++ >= MOST_LINES)
            continue;
        fprintf(text.stream, "\n  rank %d waits", rank);
        print_wait(text.stream, graph, rank, 0);
    }
    if (lines > MOST_LINES)
        fprintf(text.stream, "\n  and so on, through %d more ranks", lines - MOST_LINES);
    return text_close(&text);
}

// ---- Stalls

// A run of ranks of which the same is said.
struct line {
    int first, last;
    char *words;
};

typedef VECTOR(struct line) line_list;

// Takes over the words. Ranks come in order.
static void add_line(line_list *lines, int rank, char *words)
{
    struct line *last = lines->count ? &lines->items[lines->count - 1] : NULL;
    if (last && rank - last->last <= 1 && !strcmp(last->words, words)) {
        last->last = rank;
        free(words);
    } else {
        *VECTOR_PUSH(lines) = (struct line){rank, rank, words};
    }
}

// Frees the lines.
static void print_lines(FILE *stream, line_list *lines, const char *after_one, const char *after_several)
{
    for (size_t i = 0; i < lines->count; i++) {
        const struct line *line = &lines->items[i];
        if (i < MOST_LINES && line->first == line->last)
            fprintf(stream, "\n  rank %d%s%s", line->first, after_one, line->words);
        else if (i < MOST_LINES)
            fprintf(stream, "\n  ranks %d-%d%s%s", line->first, line->last, after_several, line->words);
        free(line->words);
    }
    if (lines->count > MOST_LINES)
        fprintf(stream, "\n  and %zu more such lines", lines->count - MOST_LINES);
    free(lines->items);
}

static char *waiting_words(const struct wait_graph *graph, int rank, size_t call)
{
    const char *place = graph->statements[rank].calls.items[call].place;
    struct text text;
    text_open(&text);
    print_wait(text.stream, graph, rank, call);
    if (*place)
        fprintf(text.stream, ", at %s", place);
    return text_close(&text);
}

static bool has_matched_wait(const struct wait_graph *graph, int rank)
{
    const struct statement *statement = &graph->statements[rank];
    for (size_t i = 0; i < statement->waits.count; i++)
        if (statement->waits.items[i].kind != WAIT_UNKNOWN && graph->assessments[rank][i].outlook == OUTLOOK_MAY_FINISH)
            return true;
    return false;
}

// NULL if the rank is not what keeps this from being a proof.
static const char *why_it_may_go_on(const struct wait_graph *graph, int rank)
{
    static const char *const obstacles[OBSTACLE_COUNT] = {
        [OBSTACLE_HANDLER] = "a signal handler or a callback is running",
        [OBSTACLE_THREAD] = "another thread may still call MPI",
        [OBSTACLE_PROGRESS] = "its call is still making progress",
        [OBSTACLE_DEBUGGER] = "stopped, or in a debugger",
        [OBSTACLE_OUTSIDE_PEERS] = "connected to processes outside MPI_COMM_WORLD",
        [OBSTACLE_LOST_COUNT] = "some messages or collectives could not be counted",
    };
    const struct statement *statement = &graph->statements[rank];
    if (!statement->calls.count)
        return "not known to be waiting: busy, stopped, ended, unchecked, or using another run directory";
    if (statement->head.obstacle)
        return obstacles[statement->head.obstacle];
    if (!graph->is_complete || wait_graph_rank_is_stuck(graph, rank))
        return NULL;
    return has_matched_wait(graph, rank) ? "a matching call has been made, so data may be on its way"
                                         : "only the library knows whether such a call can finish";
}

char *wording_of_stall(const struct wait_graph *graph)
{
    line_list waits = {0}, reasons = {0};
    for (int rank = 0; rank < graph->size; rank++) {
        for (size_t call = 0; call < graph->statements[rank].calls.count; call++)
            add_line(&waits, rank, waiting_words(graph, rank, call));
        const char *reason = why_it_may_go_on(graph, rank);
        if (reason)
            add_line(&reasons, rank, xstrdup(reason));
    }
    struct text text;
    text_open(&text);
    print_lines(text.stream, &waits, " waits", " wait");
    print_lines(text.stream, &reasons, ": ", ": ");
    text_close(&text);
    if (text.size)
        memmove(text.bytes, text.bytes + 1, text.size); // drops the first newline
    return text.bytes;
}
