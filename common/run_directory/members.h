// Where the site's launcher came first, no mpigrind stands above the job. One stays beside each rank instead, and these
// supervisors are the directory's members. They need not be all the ranks: the user may have wrapped only some, and
// hosts may not share the directory. So the members find the last among themselves, and that one prints the summary.
//
// Each member has a file in records/running, which it moves to records/ended when its rank ends. It then tries to
// remove records/running, which succeeds only for the last. That is three file operations a rank, however many there
// are. A member that starts after all the others have ended makes the folder again, and is a last one in its turn.
#pragma once

#include "common/run_directory/names.h"

// A rank's number and its job's size. The size is 0 if it is not known.
struct rank_identity {
    long rank, size;
};

// `member` is a name that no other running member has. On failure it returns false and sets errno.
bool members_join(const char *directory, const char *member);
// For the runtime: MPI has numbered the member's rank otherwise than its launcher's variables did.
void members_correct(const char *directory, const char *member, struct rank_identity identity);
// Changes *identity if it has been corrected.
void members_read_correction(const char *directory, const char *member, struct rank_identity *identity);

enum departure {
    DEPARTURE_OTHERS_REMAIN,
    DEPARTURE_LAST,
    DEPARTURE_FAILED, // the directory is gone or full, so the others will not learn of this rank
};
enum departure members_leave(const char *directory, const char *member, long rank);

bool members_are_running(const char *directory);
bool members_has_ended(const char *directory, long rank);
// The ranks that have left, as decimal names.
name_list members_ended(const char *directory);

// Whether ranks that never joined are no loss to this directory: they have a mpigrind of their own, or the user
// left them without one.
bool members_may_be_few(const char *directory);
// For the runtime: a whole job has turned up below one member, so every rank of it must leave a record here.
void members_expect_all_ranks(const char *directory);

// For the runtime: MPI knows a size that the launcher's variables did not tell. The reader returns 0 without one.
void members_note_world_size(const char *directory, long size);
long members_world_size(const char *directory);

// ---- The summary, which any member may have to print when the job is about to be killed

enum summary_mark { MARK_ALL_ENDED, MARK_SUMMARY_BEGUN, MARK_SUMMARY_DONE };
enum { SUMMARY_LIMIT_MS = 120000 };

// Returns false, with errno EEXIST, for all but the first to set it.
bool summary_mark_set(const char *directory, enum summary_mark mark);
// Waits up to `limit_ms`, which may be 0, and returns whether it is set.
bool summary_mark_await(const char *directory, enum summary_mark mark, uint64_t limit_ms);
