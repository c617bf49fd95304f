// Opens, finds, renames and removes one output file. Files in the run directory go through its module. Those that the
// user has named may be anywhere, and may be the user's own links.
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/compare.h"
#include "common/files.h"
#include "common/run_directory/spare.h"
#include "runtime/core/process.h"
#include "runtime/findings/channel.h"

enum { OPEN_FLAGS = O_RDWR | O_APPEND | O_CLOEXEC, MAX_NAME_TRIES = 1000 };

static const struct options *const options = &process.options;
static char *failure;

void channel_note_failure(struct channel *channel, const char *path, int error)
{
    if (channel->has_failed)
        return;
    channel->has_failed = true;
    char *earlier = failure;
    failure = xasprintf("%s%scannot write the %s %s: %s", earlier ? earlier : "", earlier ? "; " : "", channel->what,
                        path, strerror(error));
    free(earlier);
}

char *channels_take_failure(void)
{
    char *taken = failure;
    failure = NULL;
    return taken;
}

// ---- The two kinds of place

struct run_path channel_run_path(const char *path)
{
    const char *directory = options->spare && has_prefix(path, options->spare) ? options->spare : options->out_dir;
    return run_path(directory, "%s", path + strlen(directory) + 1);
}

static int open_users_file(const char *path, int flags)
{
    // These may be sockets, which cannot be opened by name.
    if (equal(path, STANDARD_ERROR) || equal(path, "/dev/stdout"))
        return fcntl(equal(path, STANDARD_ERROR) ? STDERR_FILENO : STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (is_stream(path))
        flags = O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY;
    int descriptor = open(path, flags | O_NOFOLLOW, 0666);
    if (descriptor >= 0 || errno != ELOOP)
        return descriptor;
    if (!is_foreign_link(path))
        return open(path, flags, 0666);
    errno = EPERM;
    return -1;
}

static int open_file(const struct channel *channel, const char *path, int flags)
{
    return channel->pattern ? open_users_file(path, OPEN_FLAGS | flags)
                            : run_file_open(channel_run_path(path), OPEN_FLAGS | flags);
}

static bool rename_file(const struct channel *channel, const char *from, const char *to)
{
    return channel->pattern ? rename(from, to) == 0 : run_file_rename(channel_run_path(from), channel_run_path(to));
}

// ---- Operations

static void set_path(struct channel *channel, char *path)
{
    free(channel->path);
    channel->path = path;
}

// `descriptor` may be the result of a failed open.
static bool attach(struct channel *channel, int descriptor)
{
    if (descriptor < 0) {
        channel_note_failure(channel, channel->path, errno);
        return false;
    }
    struct stat status;
    channel->inode = fstat(descriptor, &status) ? 0 : status.st_ino;
    sink_attach(&channel->sink, descriptor);
    return true;
}

// A reused pid, or two ranks with the same wrong number, meet a name that is taken.
static char *numbered(const struct channel *channel, const char *path, long number)
{
    return xasprintf("%.*s.%ld.%s", (int)(strrchr(path, '.') - path), path, number, channel->extension);
}

bool channel_create(struct channel *channel, char *path)
{
    int descriptor = open_file(channel, path, O_CREAT | (channel->pattern ? O_TRUNC : O_EXCL));
    char *name = NULL;
    for (long try = 0; descriptor < 0 && errno == EEXIST && try < MAX_NAME_TRIES; try++) {
        free(name);
        name = numbered(channel, path, channel_family.owner_pid + try);
        descriptor = open_file(channel, name, O_CREAT | O_EXCL);
    }
    if (name)
        free(path);
    set_path(channel, name ? name : path);
    return attach(channel, descriptor);
}

static bool is_at(const struct channel *channel, const char *path)
{
    struct stat status;
    return is_stream(path) || (!stat(path, &status) && status.st_ino == channel->inode);
}

bool channel_locate(struct channel *channel)
{
    if (!channel->path || is_at(channel, channel->path))
        return channel->path;
    char *aside = channel_side_name(channel, channel_family.owner_pid);
    bool is_found = is_at(channel, aside);
    if (is_found)
        set_path(channel, aside);
    else
        free(aside);
    return is_found;
}

void channel_reopen(struct channel *channel)
{
    if (channel_locate(channel))
        attach(channel, open_file(channel, channel->path, 0));
}

void channel_move(struct channel *channel, char *path)
{
    if (channel_locate(channel) && rename_file(channel, channel->path, path)) {
        set_path(channel, path);
    } else {
        channel_remove(channel);
        channel_create(channel, path);
    }
}

void channel_displace(const struct channel *channel, long holder_pid)
{
    char *aside = channel_side_name(channel, holder_pid);
    // An earlier process with the same pid may have left its results there.
    for (long try = 1; !equal(aside, channel->rank_path) && access(aside, F_OK) == 0 && try < MAX_NAME_TRIES; try++) {
        char *next = numbered(channel, aside, try);
        free(aside);
        aside = next;
    }
    rename_file(channel, channel->rank_path, aside);
    free(aside);
}

void channel_remove(struct channel *channel)
{
    bool is_there = channel_locate(channel);
    if (is_there && is_stream(channel->path))
        return;
    sink_take_back(&channel->sink);
    if (is_there && channel->pattern)
        unlink(channel->path);
    else if (is_there)
        run_file_remove(channel_run_path(channel->path));
    set_path(channel, NULL);
}

bool channel_move_to_spare(struct channel *channel)
{
    bool is_there_already = options->spare && has_prefix(channel->path, options->spare);
    char *directory = options->spare && !is_there_already ? spare_make(options->spare, options->job) : NULL;
    if (!directory)
        return false;
    char *before = xstrdup(channel->path);
    sink_take_back(&channel->sink);
    bool is_whole = channel_create(channel, xstrdup(RECORDS_PATH(directory, "%s", base_name(before)).text)) &&
                    !channel->sink.waiting.count && !channel->sink.is_abandoned;
    free(directory);
    if (is_whole) {
        free(before);
        return true;
    }
    // What the run directory has is at least as much.
    channel_remove(channel);
    set_path(channel, before);
    return false;
}
