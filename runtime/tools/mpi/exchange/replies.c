// Holds the findings for requests, and spreads the news of their arrival.
#include "runtime/tools/mpi/exchange/replies.h"

#include <stdlib.h>

#include "runtime/tools/mpi/channel/channel.h"
#include "runtime/tools/mpi/exchange/sends.h"

struct held_overlap {
    struct buffer_fault fault;
    uint32_t request_number;
    struct held_overlap *next;
};

// A note's payload is an array of these.
struct arrival_of_request {
    int32_t source;
    uint32_t number;
};

struct news {
    struct arrival_of_request latest;
    uint64_t version;
};

static uint32_t request_count;
static VECTOR(struct news) news; // one for each source
static struct map news_numbers;  // by source: 1 more than the index
static uint64_t version;
static struct map told_versions, heard; // by rank

bool replies_hold(struct operation *send, struct operation *owner, const struct buffer_fault *overlap)
{
    if (!owner || !owner->posted_receive || !sends_have_note(send) || request_count == LAST_REQUEST_NUMBER)
        return false;
    struct held_overlap *held = xmalloc(sizeof *held);
    *held = (struct held_overlap){*overlap, send->request_number = ++request_count, owner->held_overlaps};
    owner->held_overlaps = held;
    return true;
}

void replies_judge(struct operation *receive, uint32_t answered)
{
    for (struct held_overlap *held; (held = receive->held_overlaps); free(held)) {
        receive->held_overlaps = held->next;
        if (answered >= held->request_number)
            held->fault.kind = FAULT_OVERLAP_OF_REPLY;
        buffers_report(NULL, &held->fault);
    }
}

void replies_request_arrived(int source, uint32_t number)
{
    if (!map_get(&news_numbers, source)) {
        *VECTOR_PUSH(&news) = (struct news){0};
        map_put(&news_numbers, source, news.count);
    }
    struct news *known = &news.items[map_get(&news_numbers, source) - 1];
    if (number > known->latest.number)
        *known = (struct news){{source, number}, ++version};
}

void replies_tell(int rank)
{
    uint64_t told = map_get(&told_versions, rank);
    if (told == version)
        return;
    byte_list payload = {0};
    for (size_t i = 0; i < news.count; i++)
        if (news.items[i].version > told)
            byte_list_append(&payload, &news.items[i].latest, sizeof news.items[i].latest);
    channel_post(rank, &(struct note){.type = NOTE_REQUESTS_ARRIVED}, sizeof(struct note),
                 (struct bytes){payload.items, payload.count});
    free(payload.items);
    map_put(&told_versions, rank, version);
}

uint32_t replies_heard_from(int rank)
{
    return map_get(&heard, rank);
}

void replies_read(const struct note *note)
{
    const struct arrival_of_request *arrivals = note_payload(note).start;
    for (size_t i = 0; i < note_payload(note).size / sizeof *arrivals; i++) {
        if (arrivals[i].source == mpi.world.rank)
            map_put(&heard, note->source, arrivals[i].number);
        else
            replies_request_arrived(arrivals[i].source, arrivals[i].number);
    }
}
