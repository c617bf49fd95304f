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
#include "runtime/findings/outfile.h"

enum { OPEN_FLAGS = O_RDWR | O_APPEND | O_CLOEXEC, MAX_NAME_TRIES = 1000 };

static const struct options *const options = &process.options;
static char *failure;

void outfile_note_failure(struct outfile *outfile, const char *path, int error)
{
    if (outfile->has_failed)
        return;
    outfile->has_failed = true;
    char *earlier = failure;
    failure = xasprintf("%s%scannot write the %s %s: %s", earlier ? earlier : "", earlier ? "; " : "", outfile->what,
                        path, strerror(error));
    free(earlier);
}

char *outfiles_take_failure(void)
{
    char *taken = failure;
    failure = NULL;
    return taken;
}

// ---- The two kinds of place

struct run_path outfile_run_path(const char *path)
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

static int open_file(const struct outfile *outfile, const char *path, int flags)
{
    return outfile->pattern ? open_users_file(path, OPEN_FLAGS | flags)
                            : run_file_open(outfile_run_path(path), OPEN_FLAGS | flags);
}

static bool rename_file(const struct outfile *outfile, const char *from, const char *to)
{
    return outfile->pattern ? rename(from, to) == 0 : run_file_rename(outfile_run_path(from), outfile_run_path(to));
}

// ---- Operations

static void set_path(struct outfile *outfile, char *path)
{
    free(outfile->path);
    outfile->path = path;
}

// `descriptor` may be the result of a failed open.
static bool attach(struct outfile *outfile, int descriptor)
{
    if (descriptor < 0) {
        outfile_note_failure(outfile, outfile->path, errno);
        return false;
    }
    struct stat status;
    outfile->inode = fstat(descriptor, &status) ? 0 : status.st_ino;
    sink_attach(&outfile->sink, descriptor);
    return true;
}

// A reused pid, or two ranks with the same wrong number, meet a name that is taken.
static char *numbered(const struct outfile *outfile, const char *path, long number)
{
    return xasprintf("%.*s.%ld.%s", (int)(strrchr(path, '.') - path), path, number, outfile->extension);
}

bool outfile_create(struct outfile *outfile, char *path)
{
    int descriptor = open_file(outfile, path, O_CREAT | (outfile->pattern ? O_TRUNC : O_EXCL));
    char *name = NULL;
    for (long try = 0; descriptor < 0 && errno == EEXIST && try < MAX_NAME_TRIES; try++) {
        free(name);
        name = numbered(outfile, path, outfile_family.owner_pid + try);
        descriptor = open_file(outfile, name, O_CREAT | O_EXCL);
    }
    if (name)
        free(path);
    set_path(outfile, name ? name : path);
    return attach(outfile, descriptor);
}

static bool is_at(const struct outfile *outfile, const char *path)
{
    struct stat status;
    return is_stream(path) || (!stat(path, &status) && status.st_ino == outfile->inode);
}

bool outfile_locate(struct outfile *outfile)
{
    if (!outfile->path || is_at(outfile, outfile->path))
        return outfile->path;
    char *aside = outfile_side_name(outfile, outfile_family.owner_pid);
    bool is_found = is_at(outfile, aside);
    if (is_found)
        set_path(outfile, aside);
    else
        free(aside);
    return is_found;
}

void outfile_reopen(struct outfile *outfile)
{
    if (outfile_locate(outfile))
        attach(outfile, open_file(outfile, outfile->path, 0));
}

void outfile_move(struct outfile *outfile, char *path)
{
    if (outfile_locate(outfile) && rename_file(outfile, outfile->path, path)) {
        set_path(outfile, path);
    } else {
        outfile_remove(outfile);
        outfile_create(outfile, path);
    }
}

void outfile_displace(const struct outfile *outfile, long holder_pid)
{
    char *aside = outfile_side_name(outfile, holder_pid);
    // An earlier process with the same pid may have left its results there.
    for (long try = 1; !equal(aside, outfile->rank_path) && access(aside, F_OK) == 0 && try < MAX_NAME_TRIES; try++) {
        char *next = numbered(outfile, aside, try);
        free(aside);
        aside = next;
    }
    rename_file(outfile, outfile->rank_path, aside);
    free(aside);
}

void outfile_remove(struct outfile *outfile)
{
    bool is_there = outfile_locate(outfile);
    if (is_there && is_stream(outfile->path))
        return;
    sink_take_back(&outfile->sink);
    if (is_there && outfile->pattern)
        unlink(outfile->path);
    else if (is_there)
        run_file_remove(outfile_run_path(outfile->path));
    set_path(outfile, NULL);
}

bool outfile_move_to_spare(struct outfile *outfile)
{
    bool is_there_already = options->spare && has_prefix(outfile->path, options->spare);
    char *directory = options->spare && !is_there_already ? spare_make(options->spare, options->job) : NULL;
    if (!directory)
        return false;
    char *before = xstrdup(outfile->path);
    sink_take_back(&outfile->sink);
    bool is_whole = outfile_create(outfile, xstrdup(RECORDS_PATH(directory, "%s", base_name(before)).text)) &&
                    !outfile->sink.waiting.count && !outfile->sink.is_abandoned;
    free(directory);
    if (is_whole) {
        free(before);
        return true;
    }
    // What the run directory has is at least as much.
    outfile_remove(outfile);
    set_path(outfile, before);
    return false;
}
