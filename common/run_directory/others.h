// What became of a rank's processes that have no record, a line each in records/rank-R.others. A rank's processes are
// all on one host, so their appends do not interleave.
#pragma once

#include "common/run_directory/names.h"

enum other_kind {
    OTHER_HELPER = 'h',    // one of the distribution's helper programs ran; the text is its name
    OTHER_JOB = 'j',       // a launcher was started, whose job has a run directory of its own
    OTHER_UNWATCHED = 'u', // a program ran outside mpigrind, which matters only if none of the user's ran inside
    OTHER_WRAPPER = 'w',   // the rank is this script, which is expected to run a program of the user's
    OTHER_LOST = 'l',      // a part of the run was not checked; the text says which
};

// On failure it returns false and sets errno.
bool others_add(const char *directory, long rank, enum other_kind kind, const char *text);
bool others_exist(const char *directory, long rank);

// Calls `visit` for each line of such a file.
void others_read(const char *path, void (*visit)(enum other_kind kind, const char *text, void *context), void *context);
