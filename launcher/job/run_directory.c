// Chooses the run directory, and finds the last rank to finish.
#include "launcher/job/run_directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "aggregate/aggregate.h"
#include "common/live.h"
#include "launcher/support/files.h"
#include "launcher/support/message.h"

// In the records folder: the token of the launch that owns the directory.
#define OWNER_FILE "launch"

const char *run_directory_file(const char *directory, const char *name)
{
    return text_of("%s/" RECORD_FOLDER "/%s", directory, name);
}

const char *run_directory_unchecked_record(const char *directory, long rank)
{
    return run_directory_file(directory, text_of("rank-%ld" UNCHECKED_SUFFIX, rank));
}

bool run_directory_ring(const char *directory)
{
    int doorbell =
        open(text_of("%s" LIVE_DOORBELL, directory), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (doorbell < 0)
        return false;
    bool has_rung = write(doorbell, "", 1) == 1;
    return close(doorbell) == 0 && has_rung;
}

static bool has_entry(const char *folder, const char *prefix)
{
    DIR *stream = opendir(folder);
    bool found = false;
    for (const struct dirent *entry; stream && !found && (entry = readdir(stream));)
        found = has_prefix(entry->d_name, prefix);
    if (stream)
        closedir(stream);
    return found;
}

// The line in a file that another rank has just made, or is about to; "" if none comes.
static const char *await_line(const char *path)
{
    for (int attempt = 0; attempt < 1000; attempt++) {
        const char *line = file_text(path, NULL);
        if (line && strchr(line, '\n'))
            return line;
        usleep(10000);
    }
    return "";
}

static _Noreturn void refuse_to_write(const char *directory)
{
    refuse(EXIT_OWN_FAILURE, "cannot write to %s: %s; choose another folder with --out-dir", directory,
           strerror(errno));
}

static bool claim(const char *directory, const char *token, long rank)
{
    if (!make_folders(directory))
        refuse_to_write(directory);
    const char *records = run_directory_file(directory, "");
    // Ranks make the records folder before any result, so results without one are an earlier run's.
    if (!file_exists(records) &&
        (file_exists(text_of("%s/" RUN_FILE_NAME, directory)) || has_entry(directory, "rank-")) &&
        !file_exists(records))
        return false;
    if (mkdir(records, 0777) == 0) {
        if (create_once(run_directory_file(directory, OWNER_FILE), token ? token : "\n"))
            return true;
        int cause = errno;
        rmdir(records);
        errno = cause;
    }
    if (errno != EEXIST)
        refuse_to_write(directory);
    // A rank's script may run mpigrind more than once in the same launch.
    return token && equal(await_line(run_directory_file(directory, OWNER_FILE)), token) &&
           !file_exists(run_directory_unchecked_record(directory, rank)) &&
           !file_exists(run_directory_file(directory, text_of("rank-%ld.rec", rank)));
}

struct run_directory run_directory_open(const char *chosen, struct launch_identity identity, long rank)
{
    const char *name = chosen ? chosen : text_of("mpigrind.out.%s", identity.name);
    for (int attempt = 0;; attempt++) {
        const char *path = attempt ? text_of("%s.%d", name, attempt) : name;
        bool is_new = !file_exists(path);
        if (claim(path, identity.token, rank))
            return (struct run_directory){path_real(path_absolute(path)), is_new};
        if (chosen)
            refuse(EXIT_OWN_FAILURE, "%s holds an earlier run; remove it, or choose another --out-dir", chosen);
    }
}

long run_directory_number_group(const char *directory, long first_free, const char *token, long size)
{
    const char *own = text_of("%ld %s", size, token ? token : "\n");
    for (long first = first_free;;) {
        const char *mark = run_directory_file(directory, text_of("spawned-%ld", first));
        if (create_once(mark, own) || errno != EEXIST)
            return first;
        const char *holder = await_line(mark);
        if (token && equal(holder, own))
            return first;
        first += (long)max_u64(strtoul(holder, NULL, 10), 1);
    }
}

bool run_directory_remove_if_unused(const struct run_directory *directory)
{
    const char *records = run_directory_file(directory->path, "");
    if (has_entry(records, "rank-") || has_entry(records, "topology-"))
        return false;
    unlink(run_directory_file(directory->path, OWNER_FILE));
    rmdir(records);
    if (directory->is_new)
        rmdir(directory->path);
    return true;
}

// A knock-out tournament that the later rank wins. Of the two sides of a match, the first to arrive leaves a mark
// and the second takes it away and goes on. That is two file operations a rank on average, however many there are.
bool run_directory_arrive(const char *directory, long rank, long size)
{
    for (long span = 1; span < size; span *= 2) {
        long rival = (rank / span ^ 1) * span;
        if (rival >= size)
            continue;
        const char *mark = run_directory_file(directory, text_of("arrived-%ld-%ld", span, rank / span / 2));
        if (create_once(mark, "") || errno != EEXIST)
            return false;
        unlink(mark);
    }
    return size > 0;
}
