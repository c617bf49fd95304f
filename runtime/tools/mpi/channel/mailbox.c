// A mailbox is a file in memory, which peers open through /proc, so nothing is left behind when a job is killed.
//
//     front: the doorbell, a bit for each lane that may have notes
//     a lane for each member: a ring with one writer and one reader
//     far beyond those, an overflow area for each lane, which is read and written as a file
//
// A writer that finds its ring full, or has a long note, appends to the overflow area. It returns to the ring only once
// the reader has caught up there, which keeps the notes in order. Nobody waits for another process.
#include "runtime/tools/mpi/channel/mailbox.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/containers/map.h"
#include "common/host.h"
#include "runtime/core/process.h"

enum {
    CACHE_LINE = 128,
    LANE_SIZE = 16 << 10,
    RING_SIZE = LANE_SIZE - 2 * CACHE_LINE,
    LONGEST_IN_RING = RING_SIZE / 4,
    WORD = sizeof(uint64_t),
    WRAPS = 1, // in place of a note's size: the next note is at the start of the ring
    MOST_LANES = 16384,
    IDLE_READS = 64,
    CLOCK_CELLS = 251,
    OVERFLOW_SHIFT = 44,
};

struct front {
    uint64_t token;
    struct window_note_counts window_notes;
    _Alignas(CACHE_LINE) _Atomic uint64_t doorbell[MOST_LANES / 64];
    struct clock_cell clock_cells[CLOCK_CELLS];
};

// Positions count bytes since the start. The word after the last note is 0, and a note's size is stored last, so the
// reader needs no other word of the writer's.
struct lane {
    _Atomic uint64_t overflow_written;
    _Alignas(CACHE_LINE) _Atomic uint64_t read;
    _Atomic uint64_t overflow_read;
    _Alignas(CACHE_LINE) uint8_t ring[RING_SIZE];
};
_Static_assert(sizeof(struct lane) == LANE_SIZE, "lanes must not overlap");

struct peer {
    struct mailbox_address address;
    struct front *front; // of its mailbox
    struct lane *outgoing;
    uint64_t written, known_read, overflow_written;
    struct lane *incoming; // in this rank's mailbox
    unsigned idle_reads;
};

static int own_file = -1, own_lane, lane_count;
static struct front *own_front;
static struct peer *peers;

static uint64_t lane_offset(int lane)
{
    uint64_t size = align_up(LANE_SIZE, process.page_size);
    return align_up(sizeof(struct front), process.page_size) + lane * size;
}

static off_t overflow_offset(int lane, uint64_t position)
{
    return (off_t)(((uint64_t)(lane + 1) << OVERFLOW_SHIFT) + position);
}

static void *map_part(int file, uint64_t offset, uint64_t size)
{
    void *part = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, (off_t)offset);
    return part == MAP_FAILED ? NULL : part;
}

// Process numbers mean the same only within one namespace.
static uint64_t host_key(void)
{
    struct stat namespace = {0};
    stat("/proc/self/ns/pid", &namespace);
    struct host_name name = host_name();
    return hash_bytes(name.text, strlen(name.text)) ^ namespace.st_ino;
}

void mailbox_make(struct mailbox_address *own)
{
    *own = (struct mailbox_address){host_key(), epoch_ns(), getpid(), -1};
    // The overflow areas take no room, but they count against a limit on the size of files.
    struct rlimit limit;
    int file = getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY
                   ? memfd_create("mpigrind-mailbox", MFD_CLOEXEC)
                   : -1;
    if (file < 0)
        return;
    own_file = descriptor_protect(file);
    if (ftruncate(own_file, (off_t)lane_offset(MOST_LANES)) == 0 &&
        (own_front = map_part(own_file, 0, sizeof *own_front))) {
        own_front->token = own->token;
        own->descriptor = own_file;
    }
}

int mailbox_open_file_of(int lane, int descriptor)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", peers[lane].address.pid, descriptor);
    return descriptor < 0 ? -1 : open(path, O_RDWR | O_CLOEXEC);
}

int mailbox_pid(int lane)
{
    return peers[lane].address.pid;
}

// Two hosts may have one name, so the token must prove that this is the file that was meant.
static bool connect_peer(int lane)
{
    struct peer *peer = &peers[lane];
    uint64_t token = 0;
    int file = mailbox_open_file_of(lane, peer->address.descriptor);
    if (file < 0)
        return false;
    if (pread(file, &token, sizeof token, 0) == sizeof token && token == peer->address.token) {
        peer->front = map_part(file, 0, sizeof(struct front));
        peer->outgoing = map_part(file, lane_offset(own_lane), sizeof(struct lane));
    }
    close(file);
    return peer->front && peer->outgoing;
}

bool mailbox_connect(const struct mailbox_address *addresses, int count, int lane)
{
    char *own = own_front && count <= MOST_LANES ? map_part(own_file, 0, lane_offset(count)) : NULL;
    own_lane = lane;
    lane_count = count;
    peers = xcalloc(count, sizeof *peers);
    for (int i = 0; own && i < count; i++) {
        peers[i].address = addresses[i];
        peers[i].incoming = (struct lane *)(own + lane_offset(i));
        if (!connect_peer(i))
            return false;
    }
    return own != NULL;
}

struct window_note_counts *mailbox_window_notes(int lane)
{
    return &peers[lane].front->window_notes;
}

struct clock_cell *mailbox_clock_cell(int lane, uint64_t key)
{
    return &peers[lane].front->clock_cells[key % CLOCK_CELLS];
}

// ---- Writing

static _Atomic uint32_t *size_at(struct lane *lane, uint64_t position)
{
    return (_Atomic uint32_t *)&lane->ring[position % RING_SIZE];
}

static bool write_to_ring(struct peer *peer, const struct note *head, struct bytes payload)
{
    struct lane *lane = peer->outgoing;
    uint64_t size = align_up(head->size, WORD), left = RING_SIZE - peer->written % RING_SIZE;
    uint64_t start = peer->written + (size > left ? left : 0), end = start + size;
    if (end + WORD > peer->known_read + RING_SIZE)
        peer->known_read = lane->read;
    if (size > LONGEST_IN_RING || end + WORD > peer->known_read + RING_SIZE ||
        (peer->overflow_written && lane->overflow_read != peer->overflow_written))
        return false;
    uint8_t *place = &lane->ring[start % RING_SIZE];
    memcpy(place + sizeof head->size, (const char *)head + sizeof head->size, head->head_size - sizeof head->size);
    if (payload.size)
        memcpy(place + head->head_size, payload.start, payload.size);
    atomic_store_explicit(size_at(lane, end), 0, memory_order_relaxed);
    atomic_store_explicit(size_at(lane, start), head->size, memory_order_release);
    if (start != peer->written)
        atomic_store_explicit(size_at(lane, peer->written), WRAPS, memory_order_release);
    peer->written = end;
    return true;
}

// Opening a file takes longer than writing a note, and a rank that overflows one lane usually goes on doing so.
static int file_of(int lane)
{
    static int cached_lane = -1, cached_file = -1;
    if (lane == cached_lane)
        return cached_file;
    if (cached_file >= 0)
        descriptor_release(cached_file);
    int file = mailbox_open_file_of(lane, peers[lane].address.descriptor);
    cached_lane = lane;
    return cached_file = file < 0 ? -1 : descriptor_protect(file);
}

static COLD void write_to_overflow(int lane, const struct note *head, struct bytes payload)
{
    struct peer *peer = &peers[lane];
    struct iovec parts[] = {{(void *)head, head->head_size}, {(void *)payload.start, payload.size}};
    // A peer whose file cannot be opened has ended.
    int file = file_of(lane);
    if (file < 0)
        return;
    if (pwritev(file, parts, COUNT_OF(parts), overflow_offset(own_lane, peer->overflow_written)) != head->size)
        fatal("cannot pass %u bytes to another rank on this host: %s", head->size, strerror(errno));
    peer->outgoing->overflow_written = peer->overflow_written += head->size;
}

void mailbox_post(int lane, const struct note *head, struct bytes payload)
{
    struct peer *peer = &peers[lane];
    if (!write_to_ring(peer, head, payload))
        write_to_overflow(lane, head, payload);
    // The bit of a busy lane stays set, so that its cache line does not move. Either this sees that the reader has
    // cleared it, or the reader's last look sees the note.
    _Atomic uint64_t *word = &peer->front->doorbell[own_lane / 64];
    atomic_thread_fence(memory_order_seq_cst);
    if (!(*word >> own_lane % 64 & 1))
        *word |= 1ULL << own_lane % 64;
}

void mailbox_prepare_post(int lane)
{
    for (unsigned offset = 0; offset < USUAL_NOTE_REACH; offset += PREFETCH_STEP)
        __builtin_prefetch(size_at(peers[lane].outgoing, peers[lane].written + offset), 1);
}

// ---- Reading

const void *mailbox_next_note(int lane)
{
    return size_at(peers[lane].incoming, peers[lane].incoming->read);
}

static COLD void read_overflow(int lane_number, uint64_t end, note_reader *read)
{
    struct lane *lane = peers[lane_number].incoming;
    uint64_t start = lane->overflow_read;
    for (uint64_t position = start; position < end;) {
        struct note head;
        off_t offset = overflow_offset(lane_number, position);
        struct note *note = pread(own_file, &head, sizeof head, offset) == sizeof head ? xmalloc(head.size) : NULL;
        if (!note || pread(own_file, note, head.size, offset) != head.size)
            fatal("cannot read what another rank on this host has passed: %s", strerror(errno));
        read(note);
        free(note);
        position += head.size;
    }
    uint64_t first = align_down(start, process.page_size), last = align_down(end, process.page_size);
    if (first < last)
        fallocate(own_file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, overflow_offset(lane_number, first),
                  (off_t)(last - first));
    lane->overflow_read = end;
}

// Returns whether it had a note.
static bool read_lane(int lane_number, note_reader *read)
{
    struct lane *lane = peers[lane_number].incoming;
    // All that the ring got before these bytes is visible now, and it gets no more until they are read.
    uint64_t overflow_end = lane->overflow_written, start = lane->read, position = start;
    for (uint32_t size; (size = *size_at(lane, position));) {
        if (size != WRAPS)
            read((const struct note *)&lane->ring[position % RING_SIZE]);
        position += size == WRAPS ? RING_SIZE - position % RING_SIZE : align_up(size, WORD);
        atomic_store_explicit(&lane->read, position, memory_order_release);
    }
    if (overflow_end == lane->overflow_read)
        return position != start;
    read_overflow(lane_number, overflow_end, read);
    return true;
}

static bool visit_lane(int lane, note_reader *read)
{
    if (read_lane(lane, read)) {
        peers[lane].idle_reads = 0;
        return true;
    }
    if (++peers[lane].idle_reads < IDLE_READS)
        return false;
    peers[lane].idle_reads = 0;
    own_front->doorbell[lane / 64] &= ~(1ULL << lane % 64);
    return read_lane(lane, read);
}

// A note may have been posted before one that has just been read, to a lane that was passed already. So a round that
// finds nothing comes last.
void mailbox_read(note_reader *read)
{
    for (bool has_read = true; has_read;) {
        has_read = false;
        for (int first = 0; first < lane_count; first += 64)
            for (uint64_t bits = own_front->doorbell[first / 64]; bits; bits &= bits - 1)
                has_read |= visit_lane(first + __builtin_ctzll(bits), read);
    }
}

bool mailbox_has_notes(void)
{
    for (int i = 0; i < lane_count; i++) {
        struct lane *lane = peers[i].incoming;
        if (own_front->doorbell[i / 64] >> i % 64 & 1 &&
            (*size_at(lane, lane->read) || lane->overflow_written != lane->overflow_read))
            return true;
    }
    return false;
}
