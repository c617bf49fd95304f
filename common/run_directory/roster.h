// Decides which ranks of a world share the channel between ranks. Any rank may be running without mpigrind, so MPI
// cannot tell; and all who are to make a communicator must know exactly the same set, or they would wait for ever.
//
// A process announces itself before MPI_Init, and signs in with its true rank after it. The first to sign in waits for
// all who have announced themselves, and publishes the set in one atomic step. A rank that signs in later is left out.
// Ranks that see different directories make different sets, each of which is consistent.
#pragma once

#include "common/run_directory/names.h"

// Zeroed, but for the first four fields.
struct roster {
    const char *directory;
    long first_rank; // of this world in the run directory, which tells a spawned world from its parents
    long rank, size; // in the world
    bool is_chair;
    uint64_t signed_ms, changed_ms;
    size_t signature_count;
};

enum roster_state { ROSTER_OPEN, ROSTER_DECIDED, ROSTER_FAILED };

void roster_announce(const char *directory);
// For a process that turns out to be alone in its world.
void roster_withdraw(const char *directory);
// Call it until the roster is no longer open; each call waits a little. Once it is decided, `is_member` has an entry
// for each rank of the world. With ROSTER_FAILED this rank is no member.
enum roster_state roster_step(struct roster *roster, bool *is_member);
// Once every member has read the decision: makes way for the next program that these ranks run.
void roster_clear(const struct roster *roster);
