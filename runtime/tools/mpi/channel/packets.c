// Cuts notes into packets, and puts them together again.
#include "runtime/tools/mpi/channel/packets.h"

#include <stdlib.h>

#include "common/containers/map.h"

struct stream {
    byte_list outgoing, incoming;
    size_t taken; // of the outgoing bytes
    int64_t packets_sent, packets_read;
};

static struct packet_slots *ring;
static struct stream *streams; // by member
static int member_count, own_number;
static VECTOR(int) waiting; // the members whose streams have bytes to send

void packets_open(struct packet_slots *slots, int count, int number)
{
    ring = slots;
    member_count = count;
    own_number = number;
    streams = xcalloc(count, sizeof *streams);
}

// Memory is kept only for the streams that are in use, however many members there are.
static void clear(byte_list *bytes)
{
    free(bytes->items);
    *bytes = (byte_list){0};
}

// Notes are padded, so that each is aligned in the receiver's buffer.
void packets_post(int member, const struct note *head, struct bytes payload)
{
    static const uint64_t padding;
    byte_list *bytes = &streams[member].outgoing;
    if (!bytes->count)
        *VECTOR_PUSH(&waiting) = member;
    byte_list_append(bytes, head, head->head_size);
    byte_list_append(bytes, payload.start, payload.size);
    byte_list_append(bytes, &padding, align_up(head->size, sizeof padding) - head->size);
}

static uint64_t checksum_of(const struct packet *packet, uint32_t length)
{
    return hash_bytes(&packet->sender, offsetof(struct packet, bytes) - offsetof(struct packet, sender) + length) | 1;
}

int packets_take(struct packet *packet)
{
    if (!waiting.count)
        return -1;
    int member = waiting.items[waiting.count - 1];
    struct stream *stream = &streams[member];
    packet->sender = own_number;
    packet->length = min_u64(stream->outgoing.count - stream->taken, sizeof packet->bytes);
    memcpy(packet->bytes, stream->outgoing.items + stream->taken, packet->length);
    packet->checksum = checksum_of(packet, packet->length);
    stream->packets_sent++;
    if ((stream->taken += packet->length) == stream->outgoing.count) {
        clear(&stream->outgoing);
        stream->taken = 0;
        waiting.count--;
    }
    return member;
}

static void read_whole_notes(byte_list *bytes, note_reader *read)
{
    size_t done = 0;
    while (bytes->count - done >= sizeof(struct note)) {
        const struct note *note = (const struct note *)(bytes->items + done);
        size_t size = align_up(note->size, sizeof(uint64_t));
        if (size > bytes->count - done)
            break;
        read(note);
        done += size;
    }
    bytes->count -= done;
    if (!bytes->count)
        clear(bytes);
    else if (done)
        memmove(bytes->items, bytes->items + done, bytes->count);
}

void packets_read(note_reader *read)
{
    for (; ring->read < ring->posted; ring->read++) {
        const struct packet *packet = &ring->slots[ring->read % PACKET_SLOTS];
        uint32_t length = __atomic_load_n(&packet->length, __ATOMIC_ACQUIRE);
        if (!length || length > sizeof packet->bytes || packet->checksum != checksum_of(packet, length))
            return;
        struct stream *stream = &streams[packet->sender];
        stream->packets_read++;
        byte_list_append(&stream->incoming, packet->bytes, length);
        read_whole_notes(&stream->incoming, read);
    }
}

bool packets_have_notes(void)
{
    return ring->read < ring->posted && ring->slots[ring->read % PACKET_SLOTS].length;
}

bool packets_need_progress(void)
{
    return waiting.count || ring->read + PACKET_SLOTS - ring->posted >= PACKET_SLOTS / 4;
}

void packets_sent(int64_t *counts)
{
    for (int i = 0; i < member_count; i++)
        counts[i] = streams[i].packets_sent;
}

bool packets_have_arrived(const int64_t *counts)
{
    for (int i = 0; i < member_count; i++)
        if (streams[i].packets_read < counts[i])
            return false;
    return true;
}
