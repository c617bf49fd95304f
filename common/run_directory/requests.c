// The files of live requests and GDB sessions. requests.h has the protocol.
#include "common/run_directory/requests.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/formats/rank_set.h"
#include "common/options.h"
#include "common/run_directory/doorbell.h"

#define REQUESTS "requests"
#define COMMAND_FILE "command"
#define FROM_GDB "from-gdb"
#define TO_GDB "to-gdb"

// Answers and GDB's traffic hold the program's memory, so only the owner may read them.
static bool make_private_folder(const char *directory, struct run_path *folder)
{
    struct run_path requests = RECORDS_PATH(directory, REQUESTS);
    return (run_folder_make(requests) || errno == EEXIST) && run_folder_make_private(requests, folder);
}

static bool is_from_owner(struct run_path folder)
{
    struct stat status;
    return run_directory_is_ours(folder.text) && lstat(folder.text, &status) == 0 &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}

bool request_post(const char *directory, const char *command, const char *ranks, struct run_path *request)
{
    struct run_path draft;
    if (!make_private_folder(directory, &draft))
        return false;
    // Names sort by time, so that ranks obey in the order of asking.
    *request = RECORDS_PATH(directory, REQUESTS "/%020lu-%d", epoch_ns(), getpid());
    char *text = xasprintf("%s\n%s", command, ranks ? ranks : "");
    bool is_posted = run_file_create(run_path_in(draft, COMMAND_FILE), text) && run_file_rename(draft, *request) &&
                     doorbell_press(directory);
    free(text);
    if (!is_posted) {
        int error = errno;
        run_folder_destroy(draft);
        run_folder_destroy(*request);
        errno = error;
    }
    return is_posted;
}

name_list request_answerers(struct run_path request)
{
    return run_folder_list(request);
}

char *request_read_answer(struct run_path request, long rank)
{
    return run_file_read(run_path_in(request, "%ld", rank), NULL);
}

void request_withdraw(struct run_path request)
{
    // Under a hidden name, no rank can add a late answer.
    struct run_path hidden = request;
    char *slash = strrchr(hidden.text, '/');
    if (slash)
        slash[1] = '.';
    run_folder_destroy(run_file_rename(request, hidden) ? hidden : request);
}

name_list requests_waiting(const char *directory)
{
    return run_folder_list(RECORDS_PATH(directory, REQUESTS));
}

char *request_read(const char *directory, const char *name, long rank)
{
    struct run_path request = RECORDS_PATH(directory, REQUESTS "/%s", name);
    char *ranks = is_from_owner(request) ? run_file_read(run_path_in(request, COMMAND_FILE), NULL) : NULL;
    char *command = strsep(&ranks, "\n");
    if (ranks && (!*ranks || rank_set_contains(ranks, rank)))
        return command;
    free(command);
    return NULL;
}

void request_answer(const char *directory, const char *name, long rank, const char *answer)
{
    run_file_replace(RECORDS_PATH(directory, REQUESTS "/%s/%ld", name, rank), answer, strlen(answer));
}

bool session_make(const char *directory, struct run_path *session)
{
    return make_private_folder(directory, session) && run_file_create(run_path_in(*session, FROM_GDB), "") &&
           run_file_create(run_path_in(*session, TO_GDB), "");
}

bool session_find(const char *directory, const char *name, struct run_path *session)
{
    *session = RECORDS_PATH(directory, REQUESTS "/%s", name);
    return !strchr(name, '/') && is_from_owner(*session);
}

void session_open(struct run_path session, enum session_end end, int *in, int *out)
{
    bool is_relay = end == SESSION_RELAY;
    *in = run_file_open(run_path_in(session, is_relay ? TO_GDB : FROM_GDB), O_RDWR);
    *out = run_file_open(run_path_in(session, is_relay ? FROM_GDB : TO_GDB), O_WRONLY | O_APPEND);
}

void session_remove(struct run_path session)
{
    run_folder_destroy(session);
}
