// Which launch a run directory belongs to. The records folder appears atomically with the launch's token already in it,
// so ranks that cannot talk to each other agree at once, and none has to wait for a file.
#pragma once

#include "common/run_directory/names.h"

enum claim_result {
    CLAIM_OURS,        // this process made the directory, or another rank of the same launch did
    CLAIM_EARLIER_RUN, // it holds another launch's results
    CLAIM_FOREIGN,     // it is another user's folder, or another user's link
    CLAIM_FAILED,      // errno says why
};

// `token` is the same in every rank of a launch. For CLAIM_OURS, *real is the
// directory's absolute path with no link in it, which the caller frees.
enum claim_result run_directory_claim(const char *directory, const char *token, char **real);

// Whether the directory that this host sees under that name is the one that the launch claimed.
bool run_directory_is_claimed_by(const char *directory, const char *token);
// Whether it has been removed, or the name is now another launch's or another user's.
bool run_directory_has_changed_hands(const char *directory, const char *token);

// If no rank ever started in it, removes the records folder and returns true.
bool run_directory_release_if_unused(const char *directory);

// Claims the next job-N folder for a job that is launched below mpigrind, and returns N; or 0 with errno set.
// `command` describes the job to people.
long run_directory_add_job(const char *directory, const char *token, const char *command);
// The command of the job that has this run directory, which the caller frees; or NULL.
char *run_directory_job_command(const char *job_directory);
// Stores the launcher's file of programs, with mpigrind put in. Returns its path, which the caller frees; or NULL.
char *run_directory_keep_program_file(const char *job_directory, const char *text);

typedef VECTOR(long) job_list;

// The numbers of the jobs below a run directory, in order. The caller frees the list.
job_list run_directory_jobs(const char *directory);

// Numbers a spawned group of `size` processes after the job's ranks and earlier groups, and returns its first number.
// `first_free` is the end of a group that is known to exist.
long run_directory_number_group(const char *directory, long first_free, const char *token, long size);
