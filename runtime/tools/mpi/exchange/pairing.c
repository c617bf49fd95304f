// The queues of notes and receives.
#include "runtime/tools/mpi/exchange/pairing.h"

#include <stdlib.h>

// Receives are in the order of posting. A communicator's unresolved receives are a queue with no notes.
struct queue {
    struct envelope envelope;
    struct posted_receive *oldest, *newest;
    struct queued_note *first_note, *last_note;
    struct queued_note *first_in_order; // those before it are out of order
    uint64_t undefined_count;
    int64_t surplus;       // of notes over receives
    uint64_t last_matched; // the number of a receive; those before it have been matched too
};

static uint64_t key_of(struct envelope envelope)
{
    return ledger_hash(envelope.comm, (uint64_t)envelope.peer << 32 | (uint32_t)envelope.tag);
}

static struct queue *queue_in(struct pairing *pairing, struct map *map, uint64_t key, struct envelope envelope)
{
    struct queue *queue = map_get_pointer(map, key);
    if (queue)
        return queue;
    queue = pairing->spare_queue ? pairing->spare_queue : xmalloc(sizeof *queue);
    pairing->spare_queue = NULL;
    *queue = (struct queue){.envelope = envelope};
    map_put(map, key, (uint64_t)queue);
    return queue;
}

static void drop_if_empty(struct pairing *pairing, struct map *map, uint64_t key, struct queue *queue)
{
    if (queue->oldest || queue->first_note)
        return;
    map_remove(map, key);
    if (pairing->recent_queue == queue)
        pairing->recent_queue = NULL;
    free(pairing->spare_queue);
    pairing->spare_queue = queue;
}

static struct queue *find_queue(const struct pairing *pairing, struct envelope envelope)
{
    struct queue *recent = pairing->recent_queue;
    if (recent && recent->envelope.comm == envelope.comm && recent->envelope.peer == envelope.peer &&
        recent->envelope.tag == envelope.tag)
        return recent;
    return map_get_pointer(&pairing->queues, key_of(envelope));
}

static void keep_for_next_message(struct pairing *pairing, struct queue *queue)
{
    struct queue *previous = pairing->recent_queue;
    pairing->recent_queue = queue;
    if (previous && previous != queue)
        drop_if_empty(pairing, &pairing->queues, key_of(previous->envelope), previous);
}

static struct map *map_for(struct pairing *pairing, const struct posted_receive *receive, uint64_t *key)
{
    *key = receive->is_resolved ? key_of(receive->envelope) : receive->envelope.comm;
    return receive->is_resolved ? &pairing->queues : &pairing->unresolved;
}

static struct queue *enqueue(struct pairing *pairing, struct posted_receive *receive)
{
    uint64_t key;
    struct map *map = map_for(pairing, receive, &key);
    struct queue *queue = queue_in(pairing, map, key, receive->envelope);
    struct posted_receive *older = queue->newest;
    while (older && older->number > receive->number)
        older = older->older;
    queue->surplus--;
    receive->older = older;
    receive->newer = older ? older->newer : queue->oldest;
    *(older ? &older->newer : &queue->oldest) = receive;
    *(receive->newer ? &receive->newer->older : &queue->newest) = receive;
    return queue;
}

static void unlink_receive(struct queue *queue, struct posted_receive *receive)
{
    queue->surplus++;
    *(receive->older ? &receive->older->newer : &queue->oldest) = receive->newer;
    *(receive->newer ? &receive->newer->older : &queue->newest) = receive->older;
}

static struct queued_note *take_note(struct queue *queue)
{
    struct queued_note *note = queue->first_note;
    queue->first_note = note->next;
    if (queue->first_in_order == note)
        queue->first_in_order = note->next;
    queue->surplus--;
    queue->undefined_count -= note->has_undefined;
    return note;
}

void pairing_add_note(struct pairing *pairing, struct queued_note *note)
{
    struct queue *queue = find_queue(pairing, note->envelope);
    if (!queue)
        queue = queue_in(pairing, &pairing->queues, key_of(note->envelope), note->envelope);
    note->next = NULL;
    *(queue->first_note ? &queue->last_note->next : &queue->first_note) = note;
    queue->last_note = note;
    queue->surplus++;
    queue->undefined_count += note->has_undefined;
    if (!queue->first_in_order)
        queue->first_in_order = note;
    for (; note->is_out_of_order && queue->first_in_order; queue->first_in_order = queue->first_in_order->next)
        queue->first_in_order->is_out_of_order = true;
}

void pairing_post(struct pairing *pairing, struct posted_receive *receive)
{
    receive->number = ++pairing->posted_count;
    receive->is_resolved = receive->envelope.peer != ANY_RANK && receive->envelope.tag != ANY_TAG;
    enqueue(pairing, receive);
}

void pairing_withdraw(struct pairing *pairing, struct posted_receive *receive)
{
    uint64_t key;
    struct map *map = map_for(pairing, receive, &key);
    struct queue *queue = map_get_pointer(map, key);
    unlink_receive(queue, receive);
    drop_if_empty(pairing, map, key, queue);
}

void pairing_unresolve(struct pairing *pairing, struct posted_receive *receive)
{
    if (!receive->is_resolved)
        return;
    pairing_withdraw(pairing, receive);
    receive->is_resolved = false;
    enqueue(pairing, receive);
}

void pairing_match(struct pairing *pairing, struct posted_receive *receive, int source, int tag)
{
    struct queue *queue;
    if (receive->is_resolved) {
        queue = find_queue(pairing, receive->envelope);
    } else {
        pairing_withdraw(pairing, receive);
        receive->is_resolved = true;
        receive->envelope.peer = source;
        receive->envelope.tag = tag;
        queue = enqueue(pairing, receive);
    }
    queue->last_matched = max_u64(queue->last_matched, receive->number);
}

static struct posted_receive *unresolved_before(const struct pairing *pairing, struct envelope envelope,
                                                uint64_t number)
{
    const struct queue *unresolved = map_get_pointer(&pairing->unresolved, envelope.comm);
    for (struct posted_receive *other = unresolved ? unresolved->oldest : NULL; other && other->number < number;
         other = other->newer)
        if (envelope_accepts(other->envelope, envelope))
            return other;
    return NULL;
}

bool pairing_lacks_receive(const struct pairing *pairing, struct envelope envelope)
{
    const struct queue *queue = find_queue(pairing, envelope);
    return queue && queue->surplus > 0 && !unresolved_before(pairing, envelope, UINT64_MAX);
}

static struct holdup advance(struct pairing *pairing, struct queue *queue)
{
    struct posted_receive *unresolved = NULL;
    for (struct posted_receive *receive; (receive = queue->oldest) && receive->number <= queue->last_matched;) {
        unresolved = unresolved_before(pairing, queue->envelope, receive->number);
        if (unresolved || !queue->first_note)
            break;
        unlink_receive(queue, receive);
        pairing->paired(receive, take_note(queue));
    }
    return (struct holdup){unresolved, queue->first_note != NULL, queue->undefined_count != 0};
}

struct holdup pairing_advance(struct pairing *pairing, struct envelope envelope)
{
    struct queue *queue = find_queue(pairing, envelope);
    if (!queue)
        return (struct holdup){0};
    struct holdup holdup = advance(pairing, queue);
    keep_for_next_message(pairing, queue);
    return holdup;
}

struct queued_note *pairing_find_note(const struct pairing *pairing, bool (*fits)(struct queued_note *, void *),
                                      void *context)
{
    for (size_t i = 0; i < pairing->queues.capacity; i++) {
        const struct queue *queue = (const struct queue *)pairing->queues.entries[i].value;
        for (struct queued_note *note = queue ? queue->first_note : NULL; note; note = note->next)
            if (fits(note, context))
                return note;
    }
    return NULL;
}

typedef VECTOR(struct map_entry) entry_list;

// A copy, since removing an entry moves others.
static entry_list queues_of(const struct map *map, uint64_t comm)
{
    entry_list entries = {0};
    for (size_t i = 0; i < map->capacity; i++) {
        const struct queue *queue = (const struct queue *)map->entries[i].value;
        if (queue && (!comm || queue->envelope.comm == comm))
            *VECTOR_PUSH(&entries) = map->entries[i];
    }
    return entries;
}

void pairing_clear(struct pairing *pairing, uint64_t comm, bool assumes_matches,
                   void (*left_receive)(struct posted_receive *),
                   void (*left_note)(struct queued_note *, bool may_be_taken))
{
    struct map *maps[] = {&pairing->queues, &pairing->unresolved};
    for (size_t i = 0; i < COUNT_OF(maps); i++) {
        entry_list entries = queues_of(maps[i], comm);
        for (size_t j = 0; j < entries.count; j++) {
            struct queue *queue = (struct queue *)entries.items[j].value;
            queue->last_matched = UINT64_MAX;
            if (assumes_matches && queue->first_note)
                advance(pairing, queue);
            bool may_be_taken = queue->first_note && unresolved_before(pairing, queue->envelope, UINT64_MAX);
            while (queue->first_note)
                left_note(take_note(queue), may_be_taken);
            for (struct posted_receive *receive; (receive = queue->oldest); left_receive(receive))
                unlink_receive(queue, receive);
            drop_if_empty(pairing, maps[i], entries.items[j].key, queue);
        }
        free(entries.items);
    }
}
