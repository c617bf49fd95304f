// Counts of messages and collectives. ledger.h explains the slots.
#include "runtime/tools/mpi/deadlock/ledger.h"

#include <stdlib.h>
#include <string.h>

static uint64_t count_key(struct envelope envelope, bool is_sent)
{
    return (uint64_t)(uint32_t)envelope.peer << 32 | (uint64_t)envelope_slot(envelope) << 1 | is_sent;
}

static uint32_t count_index(struct ledger *ledger, struct envelope envelope, bool is_sent)
{
    uint64_t key = count_key(envelope, is_sent), number = map_get(&ledger->count_numbers, key);
    if (!number) {
        *VECTOR_PUSH(&ledger->counts) = (struct message_count){envelope.peer, envelope_slot(envelope), is_sent, 0, 0};
        number = ledger->counts.count;
        map_put(&ledger->count_numbers, key, number);
    }
    return number - 1;
}

static __attribute__((noinline)) void remember(struct ledger *ledger, struct recent_envelope *recent,
                                               struct envelope envelope, bool is_sent)
{
    struct envelope any = {envelope.comm, envelope.peer, ANY_TAG};
    *recent = (struct recent_envelope){envelope,
                                       {envelope_hash(envelope), envelope_hash(any)},
                                       {count_index(ledger, envelope, is_sent), count_index(ledger, any, is_sent)},
                                       true};
}

static const struct recent_envelope *recall(struct ledger *ledger, struct envelope envelope, bool is_sent)
{
    struct recent_envelope *recent =
        &ledger->recent[is_sent][((uint32_t)envelope.peer * 7 + (uint32_t)envelope.tag) % RECENT_ENVELOPES];
    if (UNLIKELY(!recent->is_set || memcmp(&recent->envelope, &envelope, sizeof envelope) != 0))
        remember(ledger, recent, envelope, is_sent);
    return recent;
}

static void count_message(struct ledger *ledger, struct envelope envelope, bool is_sent)
{
    const struct recent_envelope *recent = recall(ledger, envelope, is_sent);
    for (size_t i = 0; i < COUNT_OF(recent->indices); i++) {
        ledger->counts.items[recent->indices[i]].count++;
        ledger->counts.items[recent->indices[i]].hash_sum += recent->hashes[i];
    }
}

void ledger_count_send(struct ledger *ledger, struct envelope envelope)
{
    count_message(ledger, envelope, true);
}

void ledger_count_receive(struct ledger *ledger, struct envelope envelope)
{
    count_message(ledger, envelope, false);
}

uint64_t ledger_sent(struct ledger *ledger, struct envelope envelope)
{
    uint32_t index = recall(ledger, envelope, true)->indices[0];
    return ledger->counts.items[index].count;
}

struct comm_account *ledger_open(struct ledger *ledger, uint64_t identity, bool may_repeat)
{
    struct comm_account *account = map_get_pointer(&ledger->accounts, identity);
    if (account) {
        account->progress.has_twin = true;
    } else {
        account = xcalloc(1, sizeof *account);
        account->progress.identity = identity;
        map_put(&ledger->accounts, identity, (uint64_t)account);
        if (may_repeat && ledger->forgotten_bound) {
            account->progress.has_twin = true;
            account->progress.entered = ledger->forgotten_bound - 1;
        }
    }
    account->may_repeat |= may_repeat;
    account->references++;
    return account;
}

// The ring of closed accounts takes over the reference.
void ledger_close(struct ledger *ledger, struct comm_account *account)
{
    struct comm_account **place = &ledger->closed[ledger->closed_count++ % REMEMBERED_COMMS], *oldest = *place;
    *place = account;
    if (!oldest || --oldest->references)
        return;
    if (oldest->may_repeat)
        ledger->forgotten_bound = max_u64(ledger->forgotten_bound, oldest->progress.entered + 1);
    map_remove(&ledger->accounts, oldest->progress.identity);
    free(oldest);
}

void ledger_enter_collective(struct comm_account *account, uint64_t sequence, struct collective_form form)
{
    account->progress.entered = max_u64(account->progress.entered, sequence);
    account->progress.forms[sequence % REMEMBERED_FORMS] = form;
}

void ledger_clear(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->accounts.capacity; i++)
        free((void *)ledger->accounts.entries[i].value);
    map_clear(&ledger->accounts);
    map_clear(&ledger->count_numbers);
    free(ledger->counts.items);
    *ledger = (struct ledger){0};
}
