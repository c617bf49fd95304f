// Compares each post and start with what the peer's matching call has asserted.
#include "runtime/tools/mpi/windows/nocheck.h"

#include <stdlib.h>

#include "runtime/tools/mpi/channel/channel.h"
#include "runtime/tools/mpi/channel/sites.h"
#include "runtime/tools/mpi/exchange/exchange.h"
#include "runtime/tools/mpi/misuse/misuse.h"

enum side { POST, START };

static const char *const functions[] = {"MPI_Win_post", "MPI_Win_start"};

struct nocheck_note {
    struct note head;
    uint64_t number;
    uint32_t side;
};

struct opening {
    uint64_t number; // from 1, among the calls of its side between these two ranks
    stack_id stack;
    bool asserts;
};

// The latest calls between this rank and one other, by side.
struct peer {
    struct opening own[2], heard[2];
    uint64_t clock; // of the frame that was counted last
};

// A note may come before its window is made.
struct openings {
    struct map peers;    // by world rank
    bool is_out_of_step; // a call that was counted has failed
};

static struct map all_openings; // by the id of the window's communicator

static void *entry_for(struct map *map, uint64_t key, size_t size)
{
    void *entry = map_get_pointer(map, key);
    if (!entry)
        map_put(map, key, (uint64_t)(entry = xcalloc(1, size)));
    return entry;
}

// NULL if nothing can be judged.
static struct openings *openings_for(uint64_t id)
{
    struct openings *openings = id ? entry_for(&all_openings, id, sizeof *openings) : NULL;
    return openings && !openings->is_out_of_step ? openings : NULL;
}

static struct openings *openings_of(const struct window *window)
{
    return window->comm->may_be_misnamed ? NULL : openings_for(window->comm->id);
}

static void report(struct peer *peer, enum side side, char *text)
{
    misuse_report_text(NULL,
                       (struct finding){.kind = FINDING_MPI_RMA_EPOCH,
                                        .stack = peer->own[side].stack,
                                        .related = {{RELATED_PEER, "The matching call", peer->heard[!side].stack}},
                                        .related_count = 1},
                       text);
    peer->heard[!side] = (struct opening){0};
}

static bool is_matched(const struct peer *peer, enum side side)
{
    return peer->heard[!side].asserts && peer->heard[!side].number == peer->own[side].number;
}

static void check_both_assert(struct peer *peer, enum side side, int rank)
{
    if (is_matched(peer, side) && !peer->own[side].asserts)
        report(peer, side,
               xasprintf("%s lacks MPI_MODE_NOCHECK, which the matching %s of rank %d asserts\n"
                         "Give it to both calls, or to neither",
                         functions[side], functions[!side], shown_rank(rank)));
}

static enum side side_of(const struct mpi_frame *frame)
{
    return frame->function->action == ACTION_EXPOSE ? POST : START;
}

static struct peer *count_call(struct openings *openings, const struct mpi_frame *frame, int rank, stack_id stack)
{
    struct peer *peer = entry_for(&openings->peers, rank, sizeof *peer);
    struct opening *own = &peer->own[side_of(frame)];
    if (peer->clock != frame->clock)
        *own = (struct opening){own->number + 1, stack,
                                call_argument(frame->call, ARG_ASSERTION) & mpi.constants.mode_nocheck};
    peer->clock = frame->clock;
    return peer;
}

void nocheck_call_begins(const struct window *window, const struct mpi_frame *frame)
{
    const rank_list *group = handle_argument(HANDLE_GROUP, frame->call, ARG_GROUP);
    struct openings *openings = openings_of(window);
    if (!group || !openings || frame->held)
        return;
    exchange_read();
    stack_id stack = frame_stack(frame);
    for (const int *rank = group->items; rank < group->items + group->count; rank++) {
        struct peer *peer = count_call(openings, frame, *rank, stack);
        check_both_assert(peer, side_of(frame), *rank);
        if (side_of(frame) == POST && is_matched(peer, POST))
            report(peer, POST,
                   xasprintf("MPI_Win_post comes after the matching MPI_Win_start of rank %d\n"
                             "MPI_MODE_NOCHECK asserts that the post has returned before the start is called",
                             shown_rank(*rank)));
    }
}

void nocheck_call_ends(const struct window *window, const struct mpi_frame *frame)
{
    const rank_list *group = handle_argument(HANDLE_GROUP, frame->call, ARG_GROUP);
    struct openings *openings = openings_of(window);
    if (!openings || (openings->is_out_of_step = !group || !frame->call->succeeded))
        return;
    stack_id stack = frame_stack(frame);
    for (const int *rank = group->items; rank < group->items + group->count; rank++) {
        const struct opening *own = &count_call(openings, frame, *rank, stack)->own[side_of(frame)];
        if (!own->asserts || !channel_has(*rank))
            continue;
        struct nocheck_note note = {
            {.type = NOTE_NOCHECK, .site = site_announce(*rank, stack, frame->function->name), .key = window->comm->id},
            own->number,
            side_of(frame)};
        CHANNEL_POST(*rank, &note);
    }
}

void nocheck_window_freed(const struct window *window)
{
    struct openings *openings = map_get_pointer(&all_openings, window->comm->id);
    if (!openings)
        return;
    for (size_t i = 0; i < openings->peers.capacity; i++)
        free((void *)openings->peers.entries[i].value);
    map_clear(&openings->peers);
    map_remove(&all_openings, window->comm->id);
    free(openings);
}

void nocheck_read(const struct note *head)
{
    const struct nocheck_note *note = (const struct nocheck_note *)head;
    struct openings *openings = openings_for(head->key);
    if (!openings)
        return;
    struct peer *peer = entry_for(&openings->peers, head->source, sizeof *peer);
    peer->heard[note->side] = (struct opening){note->number, note_site(head).stack, true};
    check_both_assert(peer, !note->side, head->source);
}
