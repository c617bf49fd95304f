// Posts the notes of one-sided calls, and applies each at its target when it is due.
#include "runtime/tools/mpi/windows/remote_access.h"

#include <inttypes.h>
#include <stdlib.h>

#include "runtime/tools/mpi/channel/channel.h"
#include "runtime/tools/mpi/channel/mailbox.h"
#include "runtime/tools/mpi/channel/sites.h"
#include "runtime/tools/mpi/exchange/exchange.h"
#include "runtime/tools/mpi/exchange/payload.h"
#include "runtime/tools/mpi/exchange/trust.h"
#include "runtime/tools/mpi/misuse/misuse.h"
#include "runtime/tools/mpi/windows/nostore.h"
#include "runtime/tools/mpi/windows/peer_shadow.h"
#include "runtime/tools/mpi/windows/shared.h"
#include "runtime/tools/mpi/windows/targets.h"

// The payload has runs, whose offsets count from the displacement. That of NOTE_GOT is the packed data's.
// NOTE_REACH_RETURNED has none, and its displacement is the first address that was not attached.
struct access_note {
    struct note head;
    int64_t displacement;
    uint64_t epoch;  // how many of its kind the origin had opened towards this target
    uint64_t order;  // in which a window's notes were posted; for a get and its answer, a number that pairs them
    uint32_t kind;   // enum epoch_kind
    bool is_counted; // in the target's window_note_counts
};

typedef VECTOR(struct access_note *) note_list;

// Notes may come before the window is made.
struct window_notes {
    struct window *window;
    struct map parts; // the window_note of each rank
    note_list fresh, held;
    int shadow_file; // or 0

    uint64_t fence_count;
    struct map start_counts, post_counts; // by world rank
    enum epoch_kind has_closed;           // since the notes were last applied, or EPOCH_NONE
    // The calls that asserted MPI_MODE_NOPUT, or 0. A fence's epoch is still judged after the next has opened.
    stack_id fences_without_puts[2], post_without_puts;
    struct map gets; // the operations that wait for an answer, by its `order`

    // Far ranks write under locks without notes. Each says so once, and no undefined bits are marked from then on.
    struct map told_targets;
    bool has_unannounced_writes;
    struct map written_epochs; // by far target and kind of epoch: 1 more than the last one that it was told of
    struct map told_writes;    // hashes of what far targets have lately been told in a NOTE_COVERED
};

static struct map all_notes;                    // by window
static VECTOR(struct window_notes *) unapplied; // those that have fresh notes or have closed an epoch
static uint64_t far_window_count, note_count;

static struct window_notes *notes_for(uint64_t id)
{
    struct window_notes *notes = map_get_pointer(&all_notes, id);
    if (!notes)
        map_put(&all_notes, id, (uint64_t)(notes = xcalloc(1, sizeof *notes)));
    return notes;
}

static void mark_unapplied(struct window_notes *notes)
{
    if (!notes->fresh.count && notes->has_closed == EPOCH_NONE)
        *VECTOR_PUSH(&unapplied) = notes;
}

static struct window_note_counts *counts_at(int rank)
{
    return mailbox_window_notes(channel_lane(rank));
}

// Ranks outside the channel, and those of a shared window, write without a word.
static bool has_notes(const struct window *window)
{
    return window->notes && window->comm->reach.is_whole && !window->is_shared && !window->comm->may_be_misnamed &&
           channel_has(mpi.world.rank);
}

bool remote_access_hears_all_writes(const struct window *window)
{
    return has_notes(window);
}

bool remote_access_has_far_window(void)
{
    return far_window_count != 0;
}

// ---- The window's life

static void announce(const struct mpi_frame *frame, uint64_t id, uint64_t base)
{
    const struct mpi_call *call = frame->call;
    const struct comm *comm = frame->operation->comm;
    struct window_note note = {.head = {.type = NOTE_WINDOW, .site = frame_stack(frame), .key = id},
                               .size = call_argument(call, ARG_SIZE),
                               .unit = call_has(call, ARG_UNIT) ? call_argument(call, ARG_UNIT) : 1,
                               .base = base,
                               .rank = comm->rank,
                               .shadow_file = notes_for(id)->shadow_file ? notes_for(id)->shadow_file : -1,
                               .is_dynamic = !call_has(call, ARG_SIZE)};
    for (int i = 0; i < comm->peer_count; i++) {
        if (!channel_has(comm->world_ranks[i]))
            continue;
        site_announce(comm->world_ranks[i], note.head.site, frame->function->name);
        CHANNEL_POST(comm->world_ranks[i], &note);
    }
}

void remote_access_window_begins(const struct mpi_frame *frame)
{
    const struct comm *comm = frame->operation->comm;
    uint64_t id = trust_child_id(comm);
    if (!id || comm->may_be_misnamed || !mpi.checks_memory)
        return;
    if (call_is(frame->call, TRAIT_SHARED) && comm->rank == 0 && comm->size > 1 && comm->reach.is_near)
        notes_for(id)->shadow_file = shared_window_make_file();
    announce(frame, id, call_argument(frame->call, ARG_BASE));
}

void remote_access_window_made(struct window *window, const struct mpi_frame *frame)
{
    const struct comm *comm = window->comm;
    if (!comm->id || comm->may_be_misnamed || !mpi.checks_memory)
        return;
    window->notes = notes_for(comm->id);
    window->notes->window = window;
    far_window_count += !comm->reach.is_near;
    if (call_has(frame->call, ARG_NEWBASE) && comm->reach.is_near && !window->is_shared)
        announce(frame, comm->id, window->base);
    exchange_read();
}

const struct window_note *remote_access_window_at(const struct window *window, int rank)
{
    return window->notes ? map_get_pointer(&window->notes->parts, rank) : NULL;
}

static void free_note(struct access_note *note)
{
    if (note->is_counted && channel_has(mpi.world.rank))
        counts_at(mpi.world.rank)->applied++;
    free(note);
}

static void drop_gets(struct window_notes *notes)
{
    for (size_t i = 0; i < notes->gets.capacity; i++)
        operation_release((struct operation *)notes->gets.entries[i].value);
    map_clear(&notes->gets);
}

void remote_access_window_freed(struct window *window)
{
    struct window_notes *notes = window->notes;
    if (!notes)
        return;
    remote_access_catch_up(window);
    for (size_t i = 0; i < notes->held.count; i++) {
        if (notes->held.items[i]->head.type == NOTE_WRITTEN_UNDEFINED)
            payload_return(&notes->held.items[i]->head);
        free_note(notes->held.items[i]);
    }
    for (size_t i = 0; i < notes->parts.capacity; i++)
        free((void *)notes->parts.entries[i].value);
    if (notes->shadow_file > 0)
        descriptor_release(notes->shadow_file);
    drop_gets(notes);
    struct map *maps[] = {&notes->parts,        &notes->start_counts,   &notes->post_counts,
                          &notes->told_targets, &notes->written_epochs, &notes->told_writes};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_clear(maps[i]);
    far_window_count -= !window->comm->reach.is_near;
    map_remove(&all_notes, window->comm->id);
    free(notes->fresh.items);
    free(notes->held.items);
    free(notes);
}

static void count_epoch(struct map *counts, const rank_list *ranks)
{
    for (size_t i = 0; i < ranks->count; i++)
        map_put(counts, ranks->items[i], map_get(counts, ranks->items[i]) + 1);
}

void remote_access_synchronised(struct window *window, const struct mpi_frame *frame)
{
    struct window_notes *notes = window->notes;
    enum mpi_action action = frame->function->action;
    if (!notes)
        return;
    stack_id forbids_puts =
        call_argument(frame->call, ARG_ASSERTION) & mpi.constants.mode_noput ? frame_stack(frame) : 0;
    if (action == ACTION_EXPOSE) {
        count_epoch(&notes->post_counts, &window->comm->epoch_origins);
        notes->post_without_puts = forbids_puts;
    }
    if (action == ACTION_ACCESS && call_has(frame->call, ARG_GROUP))
        count_epoch(&notes->start_counts, &window->comm->epoch_targets);
    if (action != ACTION_FENCE && action != ACTION_EXPOSURE_END)
        return;
    mark_unapplied(notes);
    notes->has_closed = action == ACTION_FENCE ? EPOCH_FENCE : EPOCH_START;
    if (action == ACTION_FENCE)
        notes->fences_without_puts[++notes->fence_count % 2] = forbids_puts;
}

// ---- The origin

static enum epoch_kind epoch_of(const struct window *window, const struct mpi_frame *frame)
{
    return epochs_covering(&window->epochs, window->comm, frame->operation->target);
}

static int target_of(const struct window *window, const struct mpi_frame *frame)
{
    return comm_world_rank(window->comm, frame->operation->target);
}

static struct access_note note_for(const struct window *window, const struct mpi_frame *frame, enum note_type type)
{
    enum epoch_kind kind = epoch_of(window, frame);
    int target = target_of(window, frame);
    struct access_note note = {.head = {.type = type, .key = window->comm->id},
                               .displacement = call_argument(frame->call, ARG_TARGETDISP),
                               .epoch = kind == EPOCH_START ? map_get(&window->notes->start_counts, target)
                                                            : window->notes->fence_count,
                               .kind = kind,
                               .is_counted = window->is_exact && type != NOTE_GET && type != NOTE_REACH};
    note.order = note.is_counted ? ++counts_at(target)->posted : ++note_count;
    return note;
}

static bool add_covered(void *writer, uint64_t start, uint64_t length, enum content content)
{
    (void)content;
    // Runs that overlap would be joined, which is wrong for a get that reads a byte twice.
    struct run_writer *runs = writer;
    if ((int64_t)start != runs->open.offset + (int64_t)runs->open.length)
        runs_finish(runs);
    runs_add(runs, (struct run){.offset = (int64_t)start, .length = length});
    return true;
}

// The result lasts until the next call.
static struct bytes covered_runs(const struct mpi_frame *frame)
{
    static struct run_writer runs;
    struct block target = target_block(frame->call);
    runs_restart(&runs);
    layout_walk(target.layout, 0, target.count, add_covered, &runs);
    runs_finish(&runs);
    return (struct bytes){runs.bytes.items, runs.bytes.count};
}

static void post_covered(const struct window *window, const struct mpi_frame *frame, struct access_note note)
{
    channel_post(target_of(window, frame), &note.head, sizeof note, covered_runs(frame));
}

static bool has_target_data(const struct mpi_frame *frame)
{
    struct block target = target_block(frame->call);
    return target.layout && target.layout->parts.count && target.count > 0;
}

bool remote_access_can_tell(const struct window *window, const struct mpi_frame *frame)
{
    enum epoch_kind kind = epoch_of(window, frame);
    return has_notes(window) && has_target_data(frame) && !frame->held && kind != EPOCH_NONE &&
           (kind != EPOCH_LOCK || window->is_exact);
}

void remote_access_tell_reach(const struct window *window, const struct mpi_frame *frame)
{
    const struct window_note *there = remote_access_window_at(window, frame->operation->target);
    if (frame->has_bad_argument || !there || !there->is_dynamic || !has_notes(window) || !has_target_data(frame))
        return;
    struct access_note note = note_for(window, frame, NOTE_REACH);
    note.head.site = site_announce(target_of(window, frame), frame_stack(frame), frame->function->name);
    post_covered(window, frame, note);
}

static void report_reach(const struct access_note *note)
{
    misuse_report_text(NULL, (struct finding){.kind = FINDING_MPI_BUFFER_OVERRUN, .stack = note->head.site},
                       xasprintf("%s reaches outside the target's window\nAddress %#" PRIx64
                                 " is in none of the memory that rank %d has attached",
                                 site_own_function(note->head.site), note->displacement,
                                 shown_rank(note->head.source)));
}

static void post_undefined(const struct window *window, const struct mpi_frame *frame)
{
    const struct operation *operation = frame->operation;
    const struct piece *piece = operation->pieces.items;
    struct block target = target_block(frame->call);
    struct access_note note = note_for(window, frame, NOTE_WRITTEN_UNDEFINED);
    note.head.site = site_announce(target_of(window, frame), frame_stack(frame), frame->function->name);
    payload_capture(operation, piece, 1, 0);
    payload_spread(target.layout, target.count);
    payload_post(target_of(window, frame), &note.head, sizeof note);
}

// To judge MPI_MODE_NOPUT, a far target need only learn that it was written to in an epoch.
static void tell_first_write(const struct window *window, const struct mpi_frame *frame)
{
    struct access_note note = note_for(window, frame, NOTE_WRITTEN);
    uint64_t key = (uint64_t)target_of(window, frame) << 32 | note.kind;
    if (map_get(&window->notes->written_epochs, key) == note.epoch + 1)
        return;
    map_put(&window->notes->written_epochs, key, note.epoch + 1);
    CHANNEL_POST(target_of(window, frame), &note);
}

// For MPI_MODE_NOSTORE a far target need hear of each place only once, and most programs write the same ones in turn.
static void tell_new_place(const struct window *window, const struct mpi_frame *frame)
{
    enum { MOST_REMEMBERED = 4096 };
    struct map *told = &window->notes->told_writes;
    struct access_note note = note_for(window, frame, NOTE_COVERED);
    struct bytes runs = covered_runs(frame);
    uint64_t facts[] = {target_of(window, frame), note.displacement, hash_bytes(runs.start, runs.size)};
    uint64_t key = hash_bytes(facts, sizeof facts);
    if (map_get(told, key) || !nostore_may_compare(note.displacement, runs))
        return;
    if (told->count == MOST_REMEMBERED)
        map_clear(told);
    map_put(told, key, true);
    channel_post(target_of(window, frame), &note.head, sizeof note, runs);
}

void remote_access_write(struct window *window, const struct mpi_frame *frame)
{
    if (!has_notes(window) || !has_target_data(frame))
        return;
    enum epoch_kind kind = epoch_of(window, frame);
    int target = target_of(window, frame);
    if (window->is_exact) {
        post_covered(window, frame, note_for(window, frame, NOTE_WRITTEN));
    } else if (kind == EPOCH_LOCK && !map_get(&window->notes->told_targets, target)) {
        map_put(&window->notes->told_targets, target, true);
        struct access_note note = note_for(window, frame, NOTE_WRITTEN_UNANNOUNCED);
        CHANNEL_POST(target, &note);
    } else if (kind != EPOCH_LOCK) {
        tell_new_place(window, frame);
        tell_first_write(window, frame);
    }
    frame->operation->needs_flush = frame->operation->held_undefined.stack && kind == EPOCH_LOCK;
    if (frame->operation->held_undefined.stack && kind != EPOCH_LOCK)
        post_undefined(window, frame);
}

// Returns NULL if all is defined, as far as can be known: the shadow is stale while the target has notes to apply.
static struct note *read_target(const struct window *window, const struct mpi_frame *frame)
{
    static struct run_writer runs;
    const struct window_note *there = remote_access_window_at(window, frame->operation->target);
    int rank = target_of(window, frame);
    struct block target = target_block(frame->call);
    uint64_t applied = counts_at(rank)->applied;
    if (!there || (!there->base && !there->is_dynamic))
        return NULL;
    runs_restart(&runs);
    peer_shadow_read(mailbox_pid(channel_lane(rank)), target.layout,
                     there->base + call_argument(frame->call, ARG_TARGETDISP) * there->unit, target.count, &runs);
    if (!runs.bytes.count || counts_at(rank)->posted != applied)
        return NULL;
    return payload_make_note(there->head, (struct bytes){runs.bytes.items, runs.bytes.count});
}

void remote_access_get(struct window *window, const struct mpi_frame *frame)
{
    struct operation *operation = frame->operation;
    if (!has_notes(window) || !window->is_exact || !has_target_data(frame) || operation->pieces.items->is_wild ||
        process.options.mpi_uninit_sends == UNINIT_SENDS_ALL)
        return;
    if (epoch_of(window, frame) == EPOCH_FENCE) {
        struct access_note note = note_for(window, frame, NOTE_GET);
        post_covered(window, frame, note);
        operation->references++;
        map_put(&window->notes->gets, note.order, (uint64_t)operation);
    } else if (epoch_of(window, frame) == EPOCH_LOCK) {
        // The lock may not have been granted yet, so undefined bits count only if they are still there after a flush.
        exchange_read();
        struct note *early = read_target(window, frame);
        operation->needs_flush = early != NULL;
        free(early);
    }
}

static void after_flush(const struct window *window, const struct mpi_frame *frame)
{
    if (call_is(frame->call, TRAIT_UPDATES))
        post_undefined(window, frame);
    else
        frame->operation->fetched = read_target(window, frame);
}

// ---- The target

static void exempt_from_nostore(const struct access_note *note)
{
    enum note_type type = note->head.type;
    if (type == NOTE_COVERED || type == NOTE_WRITTEN_UNANNOUNCED || (type == NOTE_WRITTEN && note->is_counted))
        nostore_note_write(note->head.key, note->displacement, note_payload(&note->head));
}

void remote_access_recall_writes(const struct window *window)
{
    for (size_t i = 0; i < window->notes->fresh.count; i++)
        exempt_from_nostore(window->notes->fresh.items[i]);
}

// A rank's first note about a window is its NOTE_WINDOW, so a window that is unknown after that has been freed.
static void read_access(const struct access_note *note)
{
    struct window_notes *notes = map_get_pointer(&all_notes, note->head.key);
    exempt_from_nostore(note);
    if (notes) {
        mark_unapplied(notes);
        *VECTOR_PUSH(&notes->fresh) = note_copy(&note->head);
    } else if (note->head.type == NOTE_WRITTEN_UNDEFINED) {
        payload_return(&note->head);
    }
}

void remote_access_read(const struct note *note)
{
    if (note->type == NOTE_REACH_RETURNED) {
        report_reach((const struct access_note *)note);
    } else if (note->type == NOTE_WINDOW) {
        struct map *parts = &notes_for(note->key)->parts;
        int rank = ((const struct window_note *)note)->rank;
        free(map_get_pointer(parts, rank));
        map_put(parts, rank, (uint64_t)note_copy(note));
    } else {
        read_access((const struct access_note *)note);
    }
}

static uint64_t address_of(const struct window *window, const struct access_note *note)
{
    return window->base + note->displacement * window->unit;
}

static void apply_written(const struct window *window, const struct access_note *note)
{
    for (size_t i = 0; i < window->regions.count; i++) {
        struct extent bounds = {window->regions.items[i].start, window->regions.items[i].end};
        if (note->head.type == NOTE_WRITTEN_UNDEFINED) {
            payload_apply_at(&note->head, address_of(window, note), bounds);
            continue;
        }
        struct run_reader reader = runs_open(note_payload(&note->head));
        for (struct run run; runs_next(&reader, &run);) {
            uint64_t start = address_of(window, note) + run.offset, end = min_u64(start + run.length, bounds.end);
            if ((start = max_u64(start, bounds.start)) < end)
                shadow_define(start, end - start);
        }
    }
}

static void check_reach(const struct window *window, const struct access_note *note)
{
    struct run_reader reader = runs_open(note_payload(&note->head));
    for (struct run run; runs_next(&reader, &run);) {
        uint64_t start = address_of(window, note) + run.offset, end = window_exposed_until(window, start);
        // A far rank's note may have been overtaken by the message that let this rank detach the memory.
        bool may_be_late = !window->is_exact && end >= window->detached.start && end < window->detached.end;
        if (end - start < run.length && !may_be_late) {
            struct access_note answer = {.head = {.type = NOTE_REACH_RETURNED, .site = note->head.site},
                                         .displacement = (int64_t)end};
            CHANNEL_POST(note->head.source, &answer);
            return;
        }
    }
}

static void check_puts_are_allowed(const struct window_notes *notes, const struct access_note *note)
{
    stack_id asserted_at =
        note->kind == EPOCH_FENCE ? notes->fences_without_puts[note->epoch % 2] : notes->post_without_puts;
    if (asserted_at && (note->kind == EPOCH_FENCE || note->kind == EPOCH_START))
        misuse_report_text(NULL, (struct finding){.kind = FINDING_MPI_RMA_EPOCH, .stack = asserted_at},
                           xasprintf("%s asserts MPI_MODE_NOPUT, but rank %d updates the window in that epoch",
                                     note->kind == EPOCH_FENCE ? "MPI_Win_fence" : "MPI_Win_post",
                                     shown_rank(note->head.source)));
}

static void answer_get(const struct window *window, const struct access_note *get)
{
    const struct window_note *own = remote_access_window_at(window, window->comm->rank);
    struct access_note answer = {.head = {.type = NOTE_GOT, .site = own->head.site, .key = get->head.key},
                                 .order = get->order};
    struct run_reader reader = runs_open(note_payload(&get->head));
    payload_begin(&(struct buffer_fault){0}, 1, 0);
    for (struct run run; runs_next(&reader, &run);)
        payload_add(NULL, address_of(window, get) + run.offset, run.length, CONTENT_TYPED);
    payload_post(get->head.source, &answer.head, sizeof answer);
}

static void take_answer(struct window_notes *notes, const struct access_note *answer)
{
    struct operation *operation = map_get_pointer(&notes->gets, answer->order);
    if (!operation)
        return;
    map_remove(&notes->gets, answer->order);
    if (operation->is_active)
        operation->fetched = note_copy(&answer->head);
    else
        payload_apply(&answer->head, operation->pieces.items, 0);
    operation_release(operation);
}

enum timing { EARLY, DUE, LATE };

static enum timing timing_of(const struct window_notes *notes, const struct access_note *note)
{
    if (note->kind != EPOCH_FENCE && note->kind != EPOCH_START)
        return DUE;
    bool is_fence = note->kind == EPOCH_FENCE, closes = notes->has_closed == note->kind;
    uint64_t open = is_fence ? notes->fence_count - closes : map_get(&notes->post_counts, note->head.source);
    // These notes of a far rank mark no bits, so they serve for as long as their epoch's assertions are remembered.
    bool only_informs = !notes->window->is_exact && (note->head.type == NOTE_REACH || note->head.type == NOTE_WRITTEN);
    if (only_informs && (note->epoch == open || (is_fence && note->epoch + 1 == notes->fence_count)))
        return DUE;
    if (note->epoch != open)
        return note->epoch < open ? LATE : EARLY;
    if (note->head.type == NOTE_REACH)
        return DUE;
    // Defined data need not wait, so that the notes of a long epoch take no memory.
    return closes || (is_fence && note->head.type == NOTE_WRITTEN && !notes->held.count) ? DUE : EARLY;
}

static void apply_note(struct window_notes *notes, struct access_note *note)
{
    enum timing timing = timing_of(notes, note);
    enum note_type type = note->head.type;
    if (timing == EARLY && type != NOTE_COVERED) {
        *VECTOR_PUSH(&notes->held) = note;
        return;
    }
    if (type == NOTE_WRITTEN && timing == DUE)
        check_puts_are_allowed(notes, note);
    if (type == NOTE_REACH) {
        if (timing == DUE)
            check_reach(notes->window, note);
    } else if (type == NOTE_GET) {
        answer_get(notes->window, note);
    } else if (type == NOTE_GOT) {
        take_answer(notes, note);
    } else if (type == NOTE_WRITTEN_UNANNOUNCED) {
        notes->has_unannounced_writes = true;
        window_define_all(notes->window);
    } else if (type == NOTE_WRITTEN_UNDEFINED && (timing == LATE || notes->has_unannounced_writes)) {
        payload_return(&note->head);
    } else if (type != NOTE_COVERED) {
        apply_written(notes->window, note);
    }
    free_note(note);
}

// A get comes first, since what the same epoch writes is elsewhere, and what a later one writes is not there yet.
static int compare_order(const void *left, const void *right)
{
    const struct access_note *a = *(struct access_note *const *)left, *b = *(struct access_note *const *)right;
    if (a->is_counted != b->is_counted)
        return a->is_counted - b->is_counted;
    return (a->order > b->order) - (a->order < b->order);
}

static void apply_notes(struct window_notes *notes)
{
    for (size_t i = 0; notes->has_closed != EPOCH_NONE && i < notes->held.count; i++)
        *VECTOR_PUSH(&notes->fresh) = notes->held.items[i];
    if (notes->has_closed != EPOCH_NONE)
        notes->held.count = 0;
    if (notes->fresh.count > 1)
        qsort(notes->fresh.items, notes->fresh.count, sizeof(struct access_note *), compare_order);
    for (size_t i = 0; i < notes->fresh.count; i++)
        apply_note(notes, notes->fresh.items[i]);
    notes->fresh.count = 0;
    notes->has_closed = EPOCH_NONE;
}

static void apply_all(void)
{
    size_t kept = 0;
    for (size_t i = 0; i < unapplied.count; i++) {
        if (unapplied.items[i]->window)
            apply_notes(unapplied.items[i]);
        else
            unapplied.items[kept++] = unapplied.items[i];
    }
    unapplied.count = kept;
}

void remote_access_catch_up(struct window *window)
{
    if (!window->notes)
        return;
    exchange_read();
    apply_all();
}

bool remote_access_settle(struct mpi_frame *frame)
{
    apply_all();
    enum mpi_action action = frame->function->action;
    bool is_concerned = frame->call->succeeded && (action == ACTION_FENCE || action == ACTION_ONE_SIDED);
    struct window *window = is_concerned ? handle_argument(HANDLE_WIN, frame->call, ARG_WIN) : NULL;
    if (!window || !window->notes)
        return true;
    if (action == ACTION_FENCE && window->notes->gets.count && exchange_wait(frame, SIDE_PROGRESS))
        return false;
    if (action == ACTION_FENCE) {
        drop_gets(window->notes);
    } else if (frame->operation->needs_flush) {
        if (!frame->has_flushed && (frame->has_flushed = exchange_wait(frame, SIDE_FLUSH)))
            return false;
        frame->operation->needs_flush = false;
        after_flush(window, frame);
    }
    return true;
}
