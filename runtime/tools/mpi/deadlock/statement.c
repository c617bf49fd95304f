// Makes statements, and turns them into bytes and back. The file is the head, then each list after its length, then a
// checksum. Only ranks of one job read it, so it has no version.
#include "runtime/tools/mpi/deadlock/statement.h"

#include <stdlib.h>
#include <string.h>

#include "common/text.h"

#define EACH_LIST(DO) DO(calls) DO(waits) DO(ranges) DO(receives) DO(counts) DO(comms)

uint64_t statement_add_receive(struct statement *statement, struct envelope envelope, uint64_t queue)
{
    *VECTOR_PUSH(&statement->receives) = envelope;
    if (!queue)
        return 1;
    uint64_t key = ledger_hash(ledger_hash(envelope_hash(envelope), (uint32_t)envelope.peer), queue);
    uint64_t position = map_get(&statement->queue_lengths, key) + 1;
    map_put(&statement->queue_lengths, key, position);
    return position;
}

void statement_add_call(struct statement *statement, const char *function)
{
    struct waiting_call call = {0};
    snprintf(call.function, sizeof call.function, "%s", function);
    *VECTOR_PUSH(&statement->calls) = call;
}

void statement_add_wait(struct statement *statement, struct wait wait, const char *function)
{
    wait.call = statement->calls.count - 1;
    wait.starts_group |=
        !statement->waits.count || statement->waits.items[statement->waits.count - 1].call != wait.call;
    wait.first_range = statement->ranges.count;
    wait.range_count = 0;
    snprintf(wait.function, sizeof wait.function, "%s", function);
    *VECTOR_PUSH(&statement->waits) = wait;
}

void statement_add_member(struct statement *statement, int rank)
{
    struct wait *wait = &statement->waits.items[statement->waits.count - 1];
    struct rank_range *last = wait->range_count ? &statement->ranges.items[statement->ranges.count - 1] : NULL;
    if (last && last->first + last->count == rank) {
        last->count++;
    } else if (rank >= 0) {
        *VECTOR_PUSH(&statement->ranges) = (struct rank_range){rank, 1};
        wait->range_count++;
    }
}

void statement_add_ledger(struct statement *statement, const struct ledger *ledger)
{
    statement->head.doubtful_messages = ledger->doubtful_messages;
    for (size_t i = 0; i < ledger->counts.count; i++)
        *VECTOR_PUSH(&statement->counts) = ledger->counts.items[i];
    for (size_t i = 0; i < ledger->accounts.capacity; i++) {
        const struct comm_account *account = (const struct comm_account *)ledger->accounts.entries[i].value;
        if (account)
            *VECTOR_PUSH(&statement->comms) = account->progress;
    }
}

void statement_clear(struct statement *statement)
{
#define FREE_LIST(list) free(statement->list.items);
    EACH_LIST(FREE_LIST)
    map_clear(&statement->queue_lengths);
    *statement = (struct statement){0};
}

static void write_list(FILE *stream, const void *items, uint64_t count, size_t item_size)
{
    fwrite(&count, sizeof count, 1, stream);
    if (count)
        fwrite(items, item_size, count, stream);
}

char *statement_encode(const struct statement *statement, size_t *size)
{
    struct text text;
    text_open(&text);
    fwrite(&statement->head, sizeof statement->head, 1, text.stream);
#define WRITE_LIST(list)                                                                                               \
    write_list(text.stream, statement->list.items, statement->list.count, sizeof *statement->list.items);
    EACH_LIST(WRITE_LIST)
    fflush(text.stream);
    uint64_t checksum = hash_bytes(text.bytes, text.size);
    fwrite(&checksum, sizeof checksum, 1, text.stream);
    text_close(&text);
    *size = text.size;
    return text.bytes;
}

struct reader {
    const char *next;
    size_t left;
    bool has_failed;
};

static void read_bytes(struct reader *reader, void *to, size_t size)
{
    reader->has_failed |= size > reader->left;
    if (reader->has_failed)
        return;
    memcpy(to, reader->next, size);
    reader->next += size;
    reader->left -= size;
}

static void *read_list(struct reader *reader, size_t *count, size_t item_size)
{
    uint64_t length = 0;
    read_bytes(reader, &length, sizeof length);
    reader->has_failed |= length > reader->left / item_size;
    *count = reader->has_failed ? 0 : length;
    void *items = xcalloc(*count + 1, item_size);
    read_bytes(reader, items, *count * item_size);
    return items;
}

static bool is_wait_well_formed(const struct statement *statement, const struct wait *wait)
{
    return wait->call < statement->calls.count && wait->kind < WAIT_KIND_COUNT && wait->envelope.peer >= ANY_RANK &&
           wait->envelope.peer < statement->head.world_size &&
           (uint64_t)wait->first_range + wait->range_count <= statement->ranges.count &&
           memchr(wait->function, 0, sizeof wait->function);
}

bool statement_is_well_formed(const struct statement *statement)
{
    const struct statement_head *head = &statement->head;
    bool is_good = head->rank >= 0 && head->rank < head->world_size && head->obstacle < OBSTACLE_COUNT &&
                   statement->calls.count && statement->waits.count;
    for (size_t i = 0; is_good && i < statement->calls.count; i++) {
        const struct waiting_call *call = &statement->calls.items[i];
        is_good = memchr(call->function, 0, sizeof call->function) && memchr(call->place, 0, sizeof call->place);
    }
    for (size_t i = 0; is_good && i < statement->waits.count; i++)
        is_good = is_wait_well_formed(statement, &statement->waits.items[i]);
    for (size_t i = 0; is_good && i < statement->ranges.count; i++) {
        struct rank_range range = statement->ranges.items[i];
        is_good = range.first >= 0 && range.count > 0 && range.count <= head->world_size - range.first;
    }
    for (size_t i = 0; is_good && i < statement->counts.count; i++)
        is_good = statement->counts.items[i].peer >= 0 && statement->counts.items[i].peer < head->world_size;
    return is_good;
}

bool statement_decode(struct statement *statement, const char *bytes, size_t size)
{
    struct reader reader = {bytes, size, false};
    *statement = (struct statement){0};
    read_bytes(&reader, &statement->head, sizeof statement->head);
#define READ_LIST(list)                                                                                                \
    statement->list.items = read_list(&reader, &statement->list.count, sizeof *statement->list.items);
    EACH_LIST(READ_LIST)
    uint64_t expected = hash_bytes(bytes, size - reader.left), checksum = 0;
    read_bytes(&reader, &checksum, sizeof checksum);
    if (!reader.has_failed && !reader.left && checksum == expected && statement_is_well_formed(statement))
        return true;
    statement_clear(statement);
    return false;
}
