// Claims a run directory, a nested job's folder, or a range of numbers for spawned ranks.
#include "common/run_directory/claim.h"

#include <errno.h>
#include <stdlib.h>

#include "common/compare.h"

#define TOKEN_FILE "launch"
#define COMMAND_FILE "command"

static bool holds_name(struct run_path folder, const char *prefix)
{
    name_list names = run_folder_list(folder);
    bool is_found = false;
    for (size_t i = 0; i < names.count; i++)
        is_found |= has_prefix(names.items[i], prefix);
    name_list_free(&names);
    return is_found;
}

// Ranks make the records folder before any result, so results without one are an earlier run's. The folder is looked
// for again, since another rank may have made both in between.
static bool holds_bare_results(const char *directory)
{
    struct run_path records = records_folder(directory);
    return !run_file_exists(records) &&
           (run_file_exists(run_path(directory, RUN_FILE_NAME)) || holds_name(run_path(directory, "."), RANK_PREFIX) ||
            run_file_exists(RECORDS_PATH(job_path(directory, 1).text, TOKEN_FILE))) &&
           !run_file_exists(records);
}

bool run_directory_is_claimed_by(const char *directory, const char *token)
{
    char *holder = run_file_read(RECORDS_PATH(directory, TOKEN_FILE), NULL);
    bool is_same = holder && equal(holder, token);
    free(holder);
    return is_same;
}

bool run_directory_has_changed_hands(const char *directory, const char *token)
{
    return !run_directory_is_claimed_by(directory, token) &&
           (run_file_exists(RECORDS_PATH(directory, TOKEN_FILE)) || !run_directory_is_ours(directory));
}

static enum claim_result claim_records(const char *directory, const char *token)
{
    if (!run_directory_is_ours(directory))
        return errno == EPERM ? CLAIM_FOREIGN : CLAIM_FAILED;
    if (holds_bare_results(directory))
        return CLAIM_EARLIER_RUN;
    if (run_folder_publish(records_folder(directory), TOKEN_FILE, token))
        return CLAIM_OURS;
    if (errno != EEXIST)
        return CLAIM_FAILED;
    if (!run_directory_is_ours(records_folder(directory).text))
        return CLAIM_FOREIGN;
    return run_directory_is_claimed_by(directory, token) ? CLAIM_OURS : CLAIM_EARLIER_RUN;
}

enum claim_result run_directory_claim(const char *directory, const char *token, char **real)
{
    // With a slash at its end, a link's name would stand for what it leads to.
    char *name = xstrdup(directory);
    while (strlen(name) > 1 && has_suffix(name, "/"))
        name[strlen(name) - 1] = '\0';
    bool is_there = run_directory_make(name);
    int error = errno;
    bool is_foreign = is_foreign_link(name);
    *real = is_there && !is_foreign ? realpath(name, NULL) : NULL;
    free(name);
    if (!is_there)
        errno = error;
    enum claim_result result = is_foreign ? CLAIM_FOREIGN : *real ? claim_records(*real, token) : CLAIM_FAILED;
    if (result != CLAIM_OURS) {
        free(*real);
        *real = NULL;
    }
    return result;
}

bool run_directory_release_if_unused(const char *directory)
{
    struct run_path records = records_folder(directory);
    if (holds_name(records, RANK_PREFIX) || holds_name(records, TOPOLOGY_PREFIX))
        return false;
    run_folder_destroy(records);
    return true;
}

long run_directory_add_job(const char *directory, const char *token, const char *command)
{
    long job = 1;
    for (; !run_folder_make(job_path(directory, job)); job++)
        if (errno != EEXIST)
            return 0;
    struct run_path folder = job_path(directory, job);
    bool is_made = run_folder_publish(records_folder(folder.text), TOKEN_FILE, token) &&
                   run_file_create(RECORDS_PATH(folder.text, COMMAND_FILE), command);
    return is_made ? job : 0;
}

char *run_directory_job_command(const char *job_directory)
{
    return run_file_read(RECORDS_PATH(job_directory, COMMAND_FILE), NULL);
}

char *run_directory_keep_program_file(const char *job_directory, const char *text)
{
    struct run_path path = RECORDS_PATH(job_directory, "programs");
    return run_file_create(path, text) ? xstrdup(path.text) : NULL;
}

static int compare_jobs(const void *left, const void *right)
{
    return (*(const long *)left > *(const long *)right) - (*(const long *)left < *(const long *)right);
}

job_list run_directory_jobs(const char *directory)
{
    job_list jobs = {0};
    name_list names = run_folder_list(run_path(directory, "."));
    for (size_t i = 0; i < names.count; i++) {
        char *end = NULL;
        long job = has_prefix(names.items[i], JOB_PREFIX) ? strtol(names.items[i] + strlen(JOB_PREFIX), &end, 10) : 0;
        if (job > 0 && !*end && run_file_exists(records_folder(job_path(directory, job).text)))
            *VECTOR_PUSH(&jobs) = job;
    }
    name_list_free(&names);
    if (jobs.count)
        qsort(jobs.items, jobs.count, sizeof *jobs.items, compare_jobs);
    return jobs;
}

long run_directory_number_group(const char *directory, long first_free, const char *token, long size)
{
    char *own = xasprintf("%ld %s", size, token);
    long first = first_free;
    for (bool is_settled = false; !is_settled;) {
        struct run_path group = RECORDS_PATH(directory, "spawned-%ld", first);
        if (run_folder_publish(group, TOKEN_FILE, own) || errno != EEXIST)
            break;
        char *holder = run_file_read(run_path_in(group, TOKEN_FILE), NULL);
        is_settled = holder && equal(holder, own);
        if (!is_settled)
            first += (long)max_u64(holder ? strtoul(holder, NULL, 10) : 0, 1);
        free(holder);
    }
    free(own);
    return first;
}
