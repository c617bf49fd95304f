// Checks buffers as they cross into the library, and marks what arrives.
#include "runtime/tools/mpi/buffers.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/core/probes.h"
#include "runtime/tools/memcheck/memcheck.h"
#include "runtime/tools/mpi/exchange/exchange.h"
#include "runtime/tools/mpi/exchange/replies.h"
#include "runtime/tools/mpi/misuse/arguments.h"

// A sparse buffer's whole span is tried first, unless it is this many times the size of the data.
enum { SPARSEST_SPAN = 16 };

struct place {
    const struct piece *piece;  // NULL if there is no such fault
    uint64_t address, position; // the latter in the piece's data
};

struct scan {
    struct thread *thread;
    struct operation *operation;
    struct piece *piece;
    uint64_t position; // in the piece's data
    bool leaves_rank, seeks_sharing;
    struct place first[FAULT_COUNT];
};

static bool has_flag(uint64_t address, uint8_t flags)
{
    return shadow_find(address, 1, flags) == 0;
}

static bool span_lacks(const struct piece *piece, uint8_t flags)
{
    struct extent span = layout_span(piece->layout, piece->address, piece->count);
    uint64_t size = span.end - span.start, data = piece->count * piece->layout->size;
    return size > data && size / SPARSEST_SPAN <= data && shadow_find(span.start, size, flags) == size;
}

static bool is_on_device(const struct piece *piece)
{
    struct extent span = layout_span(piece->layout, piece->address, piece->count);
    return shadow_is_device_memory(span.start, span.end - span.start);
}

static uint8_t forbidding_flag(const struct piece *piece)
{
    return piece->is_received ? SHADOW_NO_WRITE : SHADOW_NO_READ;
}

static uint8_t sought_flags(const struct scan *scan, enum content content)
{
    bool seeks_undefined = scan->leaves_rank && !scan->piece->is_received && content != CONTENT_PADDING &&
                           !scan->first[FAULT_UNDEFINED].piece &&
                           (content == CONTENT_TYPED || !scan->first[FAULT_UNDEFINED_BYTES].piece);
    seeks_undefined |= scan->piece->was_defined;
    return forbidding_flag(scan->piece) | (scan->seeks_sharing ? SHADOW_PENDING : 0) |
           (seeks_undefined ? SHADOW_UNDEFINED : 0);
}

static bool scan_run(void *context, uint64_t start, uint64_t length, enum content content)
{
    struct scan *scan = context;
    typeof(shadow_find) *find = scan->piece->is_received ? shadow_find_exclusive : shadow_find_in_bulk;
    for (uint64_t at = 0; (at += find(start + at, length - at, sought_flags(scan, content))) < length;) {
        bool is_pending = has_flag(start + at, SHADOW_PENDING);
        bool is_forbidden = has_flag(start + at, forbidding_flag(scan->piece));
        scan->operation->shares_bytes |= is_pending;
        if (is_pending && scan->seeks_sharing && !is_forbidden) {
            scan->seeks_sharing = false;
            continue;
        }
        if (scan->piece->was_defined) {
            scan->piece->was_defined = false;
            continue;
        }
        enum fault fault = content == CONTENT_TYPED ? FAULT_UNDEFINED : FAULT_UNDEFINED_BYTES;
        if (is_forbidden)
            fault = is_pending ? FAULT_OVERLAP : FAULT_OVERRUN;
        else if (!has_flag(start + at, SHADOW_UNDEFINED)) { // another thread has just changed it
            at++;
            continue;
        }
        if (!scan->first[fault].piece && !(fault == FAULT_OVERRUN && is_on_device(scan->piece)))
            scan->first[fault] = (struct place){scan->piece, start + at, scan->position + at};
        if (is_forbidden) {
            scan->piece->is_wild = !is_pending;
            return false;
        }
    }
    scan->position += length;
    return true;
}

static stack_id poster_of(uint64_t address)
{
    const struct operation *owner = pending_owner(address);
    return owner ? owner->posted_at : 0;
}

// The finding has its stack. `posted_at` and `origin` may be 0, and so may an `address` that is not to be described.
static void report(struct thread *thread, struct finding finding, const char *first_line, uint64_t address,
                   stack_id posted_at, origin_id origin)
{
    finding.access_size = finding.severity;
    if (finding_count_repeat(thread, &finding))
        return;
    char where[400] = "";
    if (address)
        memcheck_describe_address(&finding, address, where, sizeof where);
    char *detail = xasprintf("%s%s%s", first_line, address ? "\n" : "", where);
    finding.detail = detail;

    bool names_poster = false;
    for (unsigned i = 0; i < finding.related_count; i++)
        names_poster |= finding.related[i].role == RELATED_POSTED;
    if (posted_at && !names_poster)
        finding.related[finding.related_count++] =
            (struct related_stack){RELATED_POSTED, "The unfinished operation was posted at", posted_at};
    memcheck_describe_origin(&finding, origin);
    finding_report(thread, &finding);
    free(detail);
}

static void describe_position(const struct buffer_fault *fault, char *line, size_t size)
{
    char element[80];
    snprintf(element, sizeof element, "number %" PRIu64 " of %" PRIu64 " (from 0)", fault->element, fault->count);
    int64_t start = fault->offset - fault->field.offset;
    if (fault->field.type)
        snprintf(line, size, "The first bad field is the %s at bytes %" PRId64 " to %" PRId64 " of the buffer%s%s",
                 fault->field.type, start, start + fault->field.size - 1, fault->count > 1 ? ", in element " : "",
                 fault->count > 1 ? element : "");
    else
        snprintf(line, size, "The first bad element is %s, at byte offset %" PRId64, element, fault->offset);
}

void buffers_report(struct thread *thread, const struct buffer_fault *fault)
{
    static const struct {
        enum finding_kind kind;
        enum severity severity;
        const char *problem;
    } faults[FAULT_COUNT] = {
        [FAULT_OVERRUN] = {FINDING_MPI_BUFFER_OVERRUN, SEVERITY_ERROR, "reaches unaddressable byte(s)"},
        [FAULT_OVERLAP] = {FINDING_MPI_BUFFER_OVERLAP, SEVERITY_ERROR, "overlaps another buffer in use"},
        [FAULT_OVERLAP_OF_REPLY] = {FINDING_MPI_BUFFER_OVERLAP, SEVERITY_WARNING,
                                    "is posted for a reply, which was sent only after this message had arrived"},
        [FAULT_UNDEFINED] = {FINDING_MPI_UNINIT_SEND, SEVERITY_ERROR, "contains uninitialised value(s)"},
        [FAULT_UNDEFINED_BYTES] = {FINDING_MPI_UNINIT_SEND, SEVERITY_WARNING,
                                   "contains uninitialised byte(s), which may be padding"},
    };
    char headline[200], first_line[200];
    snprintf(headline, sizeof headline, "%s buffer of %s %s", fault->is_received ? "Receive" : "Send", fault->function,
             faults[fault->kind].problem);
    describe_position(fault, first_line, sizeof first_line);
    struct finding finding = {.kind = faults[fault->kind].kind,
                              .severity = faults[fault->kind].severity,
                              .stack = fault->stack,
                              .headline = headline};
    if (fault->kind == FAULT_OVERLAP && !fault->leaves_rank)
        finding.kind = FINDING_MPI_PENDING_ACCESS;
    report(thread, finding, first_line, fault->address, fault->posted_at, fault->origin);
}

static COLD void handle_fault(struct thread *thread, const struct scan *scan, enum fault kind)
{
    const struct place *place = &scan->first[kind];
    struct mpi_frame *frame = mpi_thread_of(thread)->frame;
    if (kind == FAULT_OVERRUN && frame->operation == scan->operation &&
        arguments_hold_missing_buffer(frame, place->piece->is_received ? ARG_RECVBUF : ARG_SENDBUF, place->address))
        return;
    bool is_undefined = kind == FAULT_UNDEFINED || kind == FAULT_UNDEFINED_BYTES;
    frame->has_bad_argument |= !is_undefined;
    const struct layout *layout = place->piece->layout;
    struct buffer_fault fault = {.stack = frame_stack(frame),
                                 .posted_at = is_undefined ? 0 : poster_of(place->address),
                                 .origin = is_undefined ? shadow_origin(place->address) : 0,
                                 .kind = kind,
                                 .is_received = place->piece->is_received,
                                 .leaves_rank = scan->leaves_rank,
                                 .function = scan->operation->function->name,
                                 .address = place->address,
                                 .element = place->position / layout->size,
                                 .field = signature_value_at(layout->signature, place->position % layout->size),
                                 .count = place->piece->count,
                                 .offset = (int64_t)(place->address - place->piece->address)};
    bool is_whole = !scan->first[FAULT_OVERRUN].piece && !scan->first[FAULT_OVERLAP].piece;
    if (is_undefined && is_whole && exchange_carries_state(scan->operation))
        scan->operation->held_undefined = fault;
    else if (kind != FAULT_OVERLAP || fault.is_received ||
             !replies_hold(scan->operation, pending_owner(place->address), &fault))
        buffers_report(thread, &fault);
}

static bool sends_near_its_receives(const struct operation *operation)
{
    struct extent around[2] = {{UINT64_MAX, 0}, {UINT64_MAX, 0}};
    for (size_t i = 0; i < operation->pieces.count; i++) {
        const struct piece *piece = &operation->pieces.items[i];
        struct extent span = layout_span(piece->layout, piece->address, piece->count);
        struct extent *all = &around[piece->is_received];
        *all = (struct extent){min_u64(all->start, span.start), max_u64(all->end, span.end)};
    }
    return spans_meet(around[0], around[1]);
}

static void scan_pieces(struct scan *scan, size_t first, size_t count, bool received)
{
    for (size_t i = first; i < first + count; i++) {
        struct piece *piece = scan->piece = &scan->operation->pieces.items[i];
        if (piece->is_received != received)
            continue;
        scan->position = 0;
        piece->is_wild = piece->has_arrived = false;
        // Until the scan finds otherwise. Data that arrives there then changes no shadow, unless it has an origin.
        piece->was_defined = received && !scan->operation->runs_user_op && process.options.track_origins != ORIGINS_ALL;
        if (!declared_check(scan->thread, scan->operation, piece)) {
            piece->is_wild = true;
            piece->was_defined = false;
        } else if (!span_lacks(piece, sought_flags(scan, CONTENT_TYPED))) {
            layout_walk(piece->layout, piece->address, piece->count, scan_run, scan);
        }
    }
}

static void set_own_sends_pending(struct operation *operation, bool is_pending)
{
    for (size_t i = 0; i < operation->pieces.count; i++)
        if (!operation->pieces.items[i].is_received)
            (is_pending ? pending_mark : pending_unmark)(operation, i, 1);
}

static bool expose_run(void *context, uint64_t start, uint64_t length, enum content content)
{
    (void)context, (void)content;
    memcheck_expose(start, length);
    return true;
}

// A datatype can reach blocks that no argument of the call points into.
static void expose_piece(const struct piece *piece)
{
    struct extent span = layout_span(piece->layout, piece->address, piece->count);
    if (!memcheck_expose(span.start, span.end - span.start) && !piece->is_wild)
        layout_walk(piece->layout, piece->address, piece->count, expose_run, NULL);
}

static void check_received_type(struct thread *thread, const struct operation *operation, const struct piece *piece)
{
    int64_t offset;
    if (piece->is_received && !piece->is_wild && layout_overlaps_itself(piece->layout, piece->count, &offset))
        misuse_report(thread, FINDING_MPI_BUFFER_OVERLAP, 0,
                      "Receive buffer of %s overlaps itself\nIts datatype covers the byte at offset %" PRId64 " twice",
                      operation->function->name, offset);
}

// Blocks with gaps may interleave, and are left out.
static void check_received_blocks(struct thread *thread, const struct operation *operation)
{
    static VECTOR(struct extent) blocks;
    blocks.count = 0;
    for (const struct piece *piece = operation->pieces.items; piece < operation->pieces.items + operation->pieces.count;
         piece++) {
        struct extent span = layout_span(piece->layout, piece->address, piece->count);
        if (piece->is_received && !piece->is_wild && span.end - span.start == piece->count * piece->layout->size)
            *VECTOR_PUSH(&blocks) = span;
    }
    uint64_t address;
    if (extents_overlap(blocks.items, blocks.count, &address))
        misuse_report(thread, FINDING_MPI_BUFFER_OVERLAP, 0,
                      "Receive buffer of %s overlaps itself\nTwo ranks' blocks cover the byte at address %#" PRIx64,
                      operation->function->name, address);
}

// Most messages are sent from one short run of defined bytes, and what a send takes is added to their latency.
static bool is_plain_send(const struct piece *piece)
{
    enum { LONGEST = 4096 };
    const struct layout *layout = piece->layout;
    uint64_t size = piece->count * layout->size;
    return !piece->is_received && layout->high - layout->low == layout->size && layout->extent == layout->size &&
           layout->parts.count == 1 && piece->count <= LONGEST && size <= LONGEST &&
           shadow_find(piece->address + layout->low, size, UINT8_MAX) == size;
}

void buffers_check(struct thread *thread, struct operation *operation, size_t first, size_t count)
{
    operation->held_undefined.stack = operation->request_number = 0;
    struct piece *only = &operation->pieces.items[first];
    if (count == 1 && is_plain_send(only)) {
        only->has_arrived = only->was_defined = false;
        only->is_wild = !declared_check(thread, operation, only);
        expose_piece(only);
        return;
    }
    enum mpi_action action = operation->function->action;
    struct scan scan = {.thread = thread,
                        .operation = operation,
                        .leaves_rank = action != ACTION_PACK && action != ACTION_UNPACK && action != ACTION_TOUCH,
                        .seeks_sharing = true};
    scan_pieces(&scan, first, count, false);
    // An overlap within the call then shows like one with an earlier call.
    bool may_overlap_itself = count > 1 && scan.leaves_rank && !operation->is_in_place && !operation->is_active &&
                              sends_near_its_receives(operation);
    if (may_overlap_itself)
        set_own_sends_pending(operation, true);
    scan_pieces(&scan, first, count, true);
    if (may_overlap_itself)
        set_own_sends_pending(operation, false);
    for (size_t i = first; i < first + count; i++) {
        expose_piece(&operation->pieces.items[i]);
        check_received_type(thread, operation, &operation->pieces.items[i]);
    }
    if (operation->function->position[ARG_RECVDISPLS])
        check_received_blocks(thread, operation);

    if (scan.first[FAULT_UNDEFINED].piece)
        scan.first[FAULT_UNDEFINED_BYTES].piece = NULL;
    for (enum fault fault = 0; fault < FAULT_COUNT; fault++)
        if (scan.first[fault].piece)
            handle_fault(thread, &scan, fault);
}

void buffers_check_range(struct mpi_frame *frame, const char *what, uint64_t start, uint64_t size)
{
    if (!mpi.checks_memory || !start || !declared_check_range(frame, what, start, size))
        return;
    uint64_t offset = shadow_find(start, size, SHADOW_NO_READ);
    if (offset == size || shadow_is_device_memory(start, size))
        return;
    bool is_pending = has_flag(start + offset, SHADOW_PENDING);
    char headline[200], first_line[200];
    snprintf(headline, sizeof headline, "%s of %s %s", what, frame->function->name,
             is_pending ? "is in use by an unfinished operation" : "reaches unaddressable byte(s)");
    snprintf(first_line, sizeof first_line, "The first bad byte is number %" PRIu64 " of %" PRIu64 " (from 0)", offset,
             size);
    struct finding finding = {.kind = is_pending ? FINDING_MPI_PENDING_ACCESS : FINDING_MPI_BUFFER_OVERRUN,
                              .stack = frame_stack(frame),
                              .headline = headline};
    frame->has_bad_argument = true;
    report(frame->thread, finding, first_line, start + offset, poster_of(start + offset), 0);
}

static bool define_run(void *context, uint64_t start, uint64_t length, enum content content)
{
    (void)content;
    uint64_t *left = context;
    length = min_u64(length, *left);
    shadow_define_received(start, length);
    *left -= length;
    return *left > 0;
}

void buffers_define(const struct operation *operation, size_t first, size_t count, uint64_t bytes)
{
    for (size_t i = first; i < first + count && bytes; i++) {
        const struct piece *piece = &operation->pieces.items[i];
        if (!piece->is_received)
            continue;
        if (piece->was_defined || piece->has_arrived ||
            (process.options.track_origins != ORIGINS_ALL && span_lacks(piece, SHADOW_UNDEFINED)))
            bytes -= min_u64(bytes, piece->count * piece->layout->size);
        else
            layout_walk(piece->layout, piece->address, piece->count, define_run, &bytes);
    }
}
