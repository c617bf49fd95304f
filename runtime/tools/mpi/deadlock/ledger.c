// Counts of messages and collectives. ledger.h explains the slots.
#include "runtime/tools/mpi/deadlock/ledger.h"

#include <stdlib.h>

static uint64_t count_key(struct envelope envelope, bool is_sent)
{
    return (uint64_t)(uint32_t)envelope.peer << 32 | (uint64_t)envelope_slot(envelope) << 1 | is_sent;
}

static void count_in_slot(struct ledger *ledger, struct envelope envelope, bool is_sent)
{
    uint64_t key = count_key(envelope, is_sent), number = map_get(&ledger->count_numbers, key);
    if (!number) {
        *VECTOR_PUSH(&ledger->counts) = (struct message_count){envelope.peer, envelope_slot(envelope), is_sent, 0, 0};
        number = ledger->counts.count;
        map_put(&ledger->count_numbers, key, number);
    }
    ledger->counts.items[number - 1].count++;
    ledger->counts.items[number - 1].hash_sum += envelope_hash(envelope);
}

static void count_message(struct ledger *ledger, struct envelope envelope, bool is_sent)
{
    count_in_slot(ledger, envelope, is_sent);
    envelope.tag = ANY_TAG;
    count_in_slot(ledger, envelope, is_sent);
}

void ledger_count_send(struct ledger *ledger, struct envelope envelope)
{
    count_message(ledger, envelope, true);
}

void ledger_count_receive(struct ledger *ledger, struct envelope envelope)
{
    count_message(ledger, envelope, false);
}

uint64_t ledger_sent(const struct ledger *ledger, struct envelope envelope)
{
    uint64_t number = map_get(&ledger->count_numbers, count_key(envelope, true));
    return number ? ledger->counts.items[number - 1].count : 0;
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
