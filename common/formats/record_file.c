// Makes and finds the chunks of a record. The library that is preloaded into native ranks has a copy of this file, so
// it calls only libc and crc32().
#include "common/formats/record_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define VERSION_1_MAGIC "MPIGREC1"

enum {
    VERSION_1_HEAD_SIZE = offsetof(struct record_chunk, position),
    // Types grow one at a time, so anything far beyond the known ones is not a chunk at all.
    MAX_PLAUSIBLE_TYPE = 255,
};

static uint32_t checksum(const void *bytes, size_t size)
{
    return crc32(0, bytes, size);
}

static uint32_t head_checksum(const struct record_chunk *head)
{
    return checksum(head, offsetof(struct record_chunk, head_checksum));
}

static bool is_plausible(const struct record_chunk *head)
{
    return head->type && head->type <= MAX_PLAUSIBLE_TYPE &&
           (head->type != RECORD_PROCESS || head->size >= sizeof(struct record_process));
}

static bool is_whole_head(const struct record_chunk *head)
{
    return is_plausible(head) && head->head_checksum == head_checksum(head);
}

// Completes a chunk whose payload is in place.
static void seal(char *chunk, struct record_tail *tail, enum record_type type, size_t size)
{
    char *payload = chunk + sizeof(struct record_chunk);
    memset(payload + size, 0, align_up(size, 8) - size);
    if (type == RECORD_PROCESS)
        memcpy(&tail->segment_start_ns, payload + offsetof(struct record_process, start_ns), sizeof(uint64_t));
    struct record_chunk head = {type, size, tail->position, tail->segment_start_ns,
                                .payload_checksum = checksum(payload, align_up(size, 8))};
    head.head_checksum = head_checksum(&head);
    memcpy(chunk, &head, sizeof head);
    tail->position += record_chunk_size(size);
}

void record_chunk_make(void *chunk, struct record_tail *tail, enum record_type type, const void *payload, size_t size)
{
    if (size)
        memcpy((char *)chunk + sizeof(struct record_chunk), payload, size);
    seal(chunk, tail, type, size);
}

static struct record_tail find_tail(int descriptor)
{
    struct record_tail tail = {.position = lseek(descriptor, 0, SEEK_END)};
    struct record_chunk head;
    for (uint64_t offset = 0; record_skim(descriptor, &offset, &head);)
        tail.segment_start_ns = head.segment_start_ns;
    return tail;
}

bool record_append_to(int descriptor, enum record_type type, const void *head, size_t size, const char *text)
{
    size_t text_size = text ? strlen(text) + 1 : 0;
    size_t total = record_chunk_size(size + text_size);
    char *chunk = malloc(total);
    if (!chunk)
        return false;
    memcpy(mempcpy(chunk + sizeof(struct record_chunk), head, size), text ? text : "", text_size);
    // Two writers must not take the same position. Where the file system has no locks, a reader names the clash.
    flock(descriptor, LOCK_EX);
    struct record_tail tail = find_tail(descriptor);
    seal(chunk, &tail, type, size + text_size);
    bool is_written = write(descriptor, chunk, total) == (ssize_t)total;
    flock(descriptor, LOCK_UN);
    free(chunk);
    return is_written;
}

static void note_fault(struct record_walk *walk, enum record_fault fault)
{
    if (walk->fault)
        return;
    walk->fault = fault;
    walk->fault_offset = walk->next;
}

// The head at the walk's place, with zeros for what lies past the end of the file.
static struct record_chunk peek(const struct record_walk *walk)
{
    struct record_chunk head = {0};
    memcpy(&head, walk->bytes + walk->next, min_u64(sizeof head, walk->size - walk->next));
    return head;
}

struct record_walk record_walk_start(char *bytes, size_t size)
{
    struct record_walk walk = {
        .bytes = bytes, .size = size, .version = 2, .expected_position = RECORD_MAGIC_SIZE, .checksum = checksum};
    if (size < RECORD_MAGIC_SIZE) {
        note_fault(&walk, RECORD_FOREIGN);
        return walk;
    }
    walk.next = RECORD_MAGIC_SIZE;
    if (memcmp(bytes, RECORD_MAGIC, RECORD_MAGIC_SIZE) == 0)
        return walk;
    // One damaged byte could turn the magic into the older one, but would leave a head that version 1 never wrote.
    struct record_chunk head = peek(&walk);
    if (memcmp(bytes, VERSION_1_MAGIC, RECORD_MAGIC_SIZE) == 0 && !is_whole_head(&head)) {
        walk.version = 1;
        return walk;
    }
    walk.next = 0;
    note_fault(&walk, RECORD_FOREIGN);
    return walk;
}

// With no checksums, nothing after a fault can be trusted.
static bool next_of_version_1(struct record_walk *walk, struct chunk *chunk)
{
    size_t left = walk->size - walk->next;
    if (!left || walk->fault)
        return false;
    struct record_chunk head = peek(walk);
    size_t total = VERSION_1_HEAD_SIZE + align_up(head.size, 8);
    if (left >= VERSION_1_HEAD_SIZE && !is_plausible(&head))
        note_fault(walk, RECORD_DAMAGED);
    else if (total > left)
        note_fault(walk, RECORD_CUT_SHORT);
    if (walk->fault)
        return false;
    *chunk =
        (struct chunk){head.type, head.size, walk->next, .payload = walk->bytes + walk->next + VERSION_1_HEAD_SIZE};
    walk->next += total;
    return true;
}

// What is wrong with the chunk at the walk's place.
static enum record_fault examine(const struct record_walk *walk, const struct record_chunk *head)
{
    size_t left = walk->size - walk->next;
    if (left < sizeof *head)
        return RECORD_CUT_SHORT;
    if (!is_whole_head(head) || head->position < walk->expected_position)
        return RECORD_DAMAGED;
    if (record_chunk_size(head->size) > left)
        return RECORD_CUT_SHORT;
    const char *payload = walk->bytes + walk->next + sizeof *head;
    return walk->checksum(payload, align_up(head->size, 8)) == head->payload_checksum ? RECORD_WHOLE : RECORD_DAMAGED;
}

bool record_walk_next(struct record_walk *walk, struct chunk *chunk)
{
    if (walk->version == 1)
        return next_of_version_1(walk, chunk);
    // Dropped or added bytes shift all that follows by any amount, so the search goes a byte at a time.
    for (; walk->next < walk->size; walk->next++) {
        struct record_chunk head = peek(walk);
        enum record_fault fault = examine(walk, &head);
        if (fault) {
            note_fault(walk, fault);
            continue;
        }
        bool follows_loss = head.position != walk->expected_position;
        if (follows_loss)
            note_fault(walk, RECORD_DAMAGED);
        size_t start = walk->next + sizeof head;
        char *payload = walk->bytes + align_down(start, 8);
        if (start % 8)
            memmove(payload, walk->bytes + start, head.size);
        *chunk = (struct chunk){head.type, head.size, head.position, payload, head.segment_start_ns, follows_loss};
        walk->next += record_chunk_size(head.size);
        walk->expected_position = head.position + record_chunk_size(head.size);
        return true;
    }
    return false;
}

bool record_skim(int descriptor, uint64_t *offset, struct record_chunk *head)
{
    *offset = max_u64(*offset, RECORD_MAGIC_SIZE);
    if (pread(descriptor, head, sizeof *head, (off_t)*offset) != sizeof *head || !is_whole_head(head))
        return false;
    *offset += record_chunk_size(head->size);
    return true;
}

// Walks a file of one chunk: the record's magic, and the chunk of that size at one of its ends.
static bool read_at_end(int descriptor, bool is_last, enum record_type type, void *payload, size_t size)
{
    _Alignas(8) char bytes[RECORD_MAGIC_SIZE + sizeof(struct record_chunk) + sizeof(struct record_process) +
                           sizeof(struct record_end)];
    struct stat status;
    if (fstat(descriptor, &status) != 0 || pread(descriptor, bytes, RECORD_MAGIC_SIZE, 0) != RECORD_MAGIC_SIZE)
        return false;
    bool is_version_1 = memcmp(bytes, VERSION_1_MAGIC, RECORD_MAGIC_SIZE) == 0;
    ssize_t total = (ssize_t)(is_version_1 ? VERSION_1_HEAD_SIZE + size : record_chunk_size(size));
    off_t offset = is_last ? status.st_size - total : RECORD_MAGIC_SIZE;
    if (offset < RECORD_MAGIC_SIZE || pread(descriptor, bytes + RECORD_MAGIC_SIZE, total, offset) != total)
        return false;
    struct record_walk walk = record_walk_start(bytes, RECORD_MAGIC_SIZE + total);
    struct chunk chunk;
    if (!record_walk_next(&walk, &chunk) || chunk.type != type || chunk.size != size)
        return false;
    memcpy(payload, chunk.payload, size);
    return true;
}

static bool read_end_chunk(const char *path, bool is_last, enum record_type type, void *payload, size_t size)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    bool is_read = read_at_end(descriptor, is_last, type, payload, size);
    close(descriptor);
    return is_read;
}

bool record_read_process(const char *path, struct record_process *process)
{
    return read_end_chunk(path, false, RECORD_PROCESS, process, sizeof *process);
}

bool record_read_end(const char *path, struct record_end *end)
{
    return read_end_chunk(path, true, RECORD_END, end, sizeof *end);
}
