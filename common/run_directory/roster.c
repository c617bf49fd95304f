// The files by which ranks agree on the members of the channel. roster.h has the protocol.
#include "common/run_directory/roster.h"

#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/compare.h"
#include "common/host.h"

#define ANNOUNCEMENT_PREFIX "joining-"
#define DECISION_FILE "members"

enum {
    QUIET_MS = 200,           // for a rank that could not know before MPI_Init that it has peers
    CHAIR_LIMIT_MS = 30000,   // for a process that has announced itself and died
    MEMBER_LIMIT_MS = 120000, // for a chair that has died
    LONGEST_POLL_MS = 100,
};

static struct run_path announcement(const char *directory)
{
    return RECORDS_PATH(directory, ANNOUNCEMENT_PREFIX "%s-%d", host_name().text, getpid());
}

static struct run_path folder_of(const struct roster *roster)
{
    return RECORDS_PATH(roster->directory, "roster-%ld", roster->first_rank);
}

static struct run_path decision_folder(const struct roster *roster)
{
    return run_path_in(folder_of(roster), "decision");
}

static struct run_path signature(const struct roster *roster)
{
    return run_path_in(folder_of(roster), RANK_PREFIX "%ld", roster->rank);
}

void roster_announce(const char *directory)
{
    run_file_create(announcement(directory), "");
}

void roster_withdraw(const char *directory)
{
    run_file_remove(announcement(directory));
}

static bool sign_in(struct roster *roster)
{
    roster->signed_ms = roster->changed_ms = monotonic_ms();
    run_folder_make(folder_of(roster));
    bool has_signed = run_file_create(signature(roster), "");
    roster_withdraw(roster->directory);
    roster->is_chair = has_signed && run_file_create(run_path_in(folder_of(roster), "chair"), "");
    return has_signed;
}

static bool is_anyone_announced(const char *directory)
{
    name_list names = run_folder_list(records_folder(directory));
    bool is_announced = false;
    for (size_t i = 0; i < names.count; i++)
        is_announced |= has_prefix(names.items[i], ANNOUNCEMENT_PREFIX);
    name_list_free(&names);
    return is_announced;
}

// The decision has a character for each rank, '1' for a member. Returns how many there are.
static size_t read_signatures(const struct roster *roster, char *decision)
{
    name_list names = run_folder_list(folder_of(roster));
    size_t count = 0;
    for (size_t i = 0; i < names.count; i++) {
        const char *number = after_prefix(names.items[i], RANK_PREFIX);
        long rank = number ? strtol(number, NULL, 10) : -1;
        if (rank >= 0 && rank < roster->size) {
            decision[rank] = '1';
            count++;
        }
    }
    name_list_free(&names);
    return count;
}

static bool is_time_to_decide(struct roster *roster, size_t signature_count)
{
    uint64_t now_ms = monotonic_ms();
    if (signature_count == (size_t)roster->size || now_ms - roster->signed_ms >= CHAIR_LIMIT_MS)
        return true;
    if (signature_count != roster->signature_count ||
        (now_ms - roster->changed_ms >= QUIET_MS / 2 && is_anyone_announced(roster->directory)))
        roster->changed_ms = now_ms;
    roster->signature_count = signature_count;
    return now_ms - roster->changed_ms >= QUIET_MS;
}

// Returns false if it is time to decide, and that cannot be done.
static bool try_to_decide(struct roster *roster)
{
    char *decision = xcalloc(roster->size + 1, 1);
    memset(decision, '0', roster->size);
    bool is_time = !roster->is_chair || is_time_to_decide(roster, read_signatures(roster, decision));
    bool is_well = !is_time || run_folder_publish(decision_folder(roster), DECISION_FILE, decision) ||
                   run_file_exists(decision_folder(roster));
    free(decision);
    return is_well;
}

static bool read_decision(const struct roster *roster, bool *is_member)
{
    size_t size = 0;
    char *decision = run_file_read(run_path_in(decision_folder(roster), DECISION_FILE), &size);
    for (size_t rank = 0; decision && rank < (size_t)roster->size; rank++)
        is_member[rank] = size == (size_t)roster->size && decision[rank] == '1';
    free(decision);
    return decision != NULL;
}

enum roster_state roster_step(struct roster *roster, bool *is_member)
{
    if (!roster->signed_ms && !sign_in(roster))
        return ROSTER_FAILED;
    uint64_t waited_ms = monotonic_ms() - roster->signed_ms;
    // With no chair, the decision is that there are no members. A chair that cannot write one removes the signatures,
    // which tells the others that none will come.
    if ((roster->is_chair || waited_ms >= MEMBER_LIMIT_MS) && !try_to_decide(roster))
        run_folder_destroy(folder_of(roster));
    if (read_decision(roster, is_member))
        return ROSTER_DECIDED;
    if (!run_file_exists(signature(roster)))
        return ROSTER_FAILED;
    sleep_ms(min_u64(1 + waited_ms / 8, LONGEST_POLL_MS));
    return ROSTER_OPEN;
}

void roster_clear(const struct roster *roster)
{
    if (roster->is_chair)
        run_folder_destroy(folder_of(roster));
}
