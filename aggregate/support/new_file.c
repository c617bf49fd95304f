// A draft is named .mpigrind-draft.PID.TIME.HOST, so that another process can tell whether its writer is still alive.
#include "aggregate/support/new_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "aggregate/support/files.h"
#include "aggregate/support/text.h"
#include "common/clock.h"
#include "common/run_directory/files.h"

#define DRAFT_PREFIX ".mpigrind-draft."

enum { ABANDONED_AFTER_SECONDS = 24 * 60 * 60, MAX_LINKS = 40 };

static const int fatal_signals[] = {SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
static bool is_caught[COUNT_OF(fatal_signals)];
static char *volatile unfinished_path;

static void remove_unfinished(int number)
{
    unlink(unfinished_path);
    signal(number, SIG_DFL);
    raise(number);
}

// Takes `path`, which is NULL to stop guarding. Signals that the caller handles or ignores are left alone.
static void guard(char *path)
{
    if (path)
        unfinished_path = path;
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
        struct sigaction present;
        if (path)
            is_caught[i] = sigaction(fatal_signals[i], NULL, &present) == 0 && present.sa_handler == SIG_DFL;
        if (is_caught[i])
            signal(fatal_signals[i], path ? remove_unfinished : SIG_DFL);
    }
    if (!path)
        free(unfinished_path);
}

// A process on another host cannot be asked, so its draft goes by its age.
static bool is_abandoned(const char *writer, const struct stat *status)
{
    struct utsname system;
    uname(&system);
    char *rest = NULL;
    pid_t pid = (pid_t)strtol(writer, &rest, 10);
    const char *host = *rest ? strchr(rest + 1, '.') : NULL;
    if (pid > 0 && host && equal(host + 1, system.nodename) && kill(pid, 0) != 0)
        return true;
    return time(NULL) - status->st_mtime > ABANDONED_AFTER_SECONDS;
}

void remove_abandoned_drafts(const char *folder)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        const char *writer = after_prefix(entry->d_name, DRAFT_PREFIX);
        struct stat status;
        if (writer && fstatat(dirfd(entries), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            status.st_uid == geteuid() && is_abandoned(writer, &status))
            unlinkat(dirfd(entries), entry->d_name, 0);
    }
    closedir(entries);
}

static bool cannot_write(struct new_file *file, char **error)
{
    bool is_foreign = file->is_in_run_directory && errno == EPERM;
    fail(error, "cannot write %s: %s", file->path,
         is_foreign ? "the directory is another user's; merge with -o FILE.h5" : strerror(errno));
    new_file_discard(file);
    return false;
}

static struct run_path place_of(const struct new_file *file, const char *name)
{
    return run_path(file->folder, "%s", name);
}

// `mode` is for a file outside a run directory.
static bool make_draft(struct new_file *file, mode_t mode, char **error)
{
    int subfolder_length = file->name ? (int)(base_name(file->name) - file->name) : 0;
    if (!subfolder_length)
        remove_abandoned_drafts(file->folder);
    struct utsname system;
    uname(&system);
    file->draft_name = xasprintf("%.*s" DRAFT_PREFIX "%d.%" PRIx64 ".%s", subfolder_length,
                                 file->name ? file->name : "", getpid(), epoch_ns(), system.nodename);
    struct run_path draft = place_of(file, file->draft_name);
    int flags = O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC;
    file->descriptor = file->is_in_run_directory ? run_file_open(draft, flags) : open(draft.text, flags, mode);
    if (file->descriptor < 0)
        return cannot_write(file, error);
    file->draft = xasprintf("/proc/self/fd/%d", file->descriptor);
    guard(xstrdup(draft.text));
    return true;
}

static bool is_special(const char *path)
{
    struct stat status;
    return after_prefix(path, "/dev/std") || after_prefix(path, "/dev/fd/") ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

// Renaming would replace a symbolic link, not the file that it names. Returns NULL at a link that another user made.
static char *follow_own_links(const char *path)
{
    char *present = xstrdup(path);
    char target[PATH_MAX];
    struct stat status;
    for (int links = 0; lstat(present, &status) == 0 && S_ISLNK(status.st_mode); links++) {
        bool is_trusted = status.st_uid == geteuid() || status.st_uid == 0;
        int length = is_trusted && links < MAX_LINKS ? (int)readlink(present, target, sizeof target) : -1;
        int kept = length <= 0 || *target == '/' ? 0 : (int)(base_name(present) - present);
        char *next = length > 0 ? xasprintf("%.*s%.*s", kept, present, length, target) : NULL;
        free(present);
        present = next;
        if (!present)
            break;
    }
    return present;
}

// A device or a pipe gets no draft, since it is written directly.
static bool reserve_named(struct new_file *file, const char *path, char **error)
{
    char *target = follow_own_links(path);
    if (!target)
        return fail(error, "cannot write %s: it is another user's link, or a loop of links", path);
    *file = (struct new_file){.path = xstrdup(path)};
    if (!is_special(path)) {
        file->folder = folder_of(target);
        file->name = xstrdup(base_name(target));
    }
    free(target);
    return !file->folder || make_draft(file, 0666, error);
}

bool new_file_reserve(struct new_file *file, const char *path, char **error)
{
    if (!reserve_named(file, path, error))
        return false;
    if (file->draft)
        return true;
    new_file_discard(file);
    return fail(error, "cannot write %s: it is not a regular file", path);
}

bool new_file_reserve_in_run(struct new_file *file, const char *directory, const char *name, char **error)
{
    // The user may have named the directory itself by a link, which "/." follows. Its owner is tested all the same.
    *file = (struct new_file){.folder = xasprintf("%s/.", directory),
                              .name = xstrdup(name),
                              .path = path_in(directory, name),
                              .is_in_run_directory = true};
    return make_draft(file, 0, error);
}

bool new_file_reserve_scratch(struct new_file *file, char **error)
{
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : "/tmp";
    *file = (struct new_file){.folder = xstrdup(folder), .path = xasprintf("a temporary file in %s", folder)};
    return make_draft(file, 0600, error);
}

bool new_file_open(struct new_file *file, const char *path, char **error)
{
    if (!path || equal(path, "-")) {
        *file = (struct new_file){.path = xstrdup("the output"), .stream = stdout};
        return true;
    }
    if (!reserve_named(file, path, error))
        return false;
    file->stream = fopen(file->draft ? file->draft : path, "we");
    return file->stream || cannot_write(file, error);
}

static bool give_name(const struct new_file *file)
{
    // A file system that cannot flush says EINVAL.
    if (fsync(file->descriptor) != 0 && errno != EINVAL)
        return false;
    struct run_path draft = place_of(file, file->draft_name);
    struct run_path final = place_of(file, file->name);
    return file->is_in_run_directory ? run_file_rename(draft, final) : rename(draft.text, final.text) == 0;
}

bool new_file_commit(struct new_file *file, char **error)
{
    if ((file->stream && (fflush(file->stream) != 0 || ferror(file->stream))) || (file->draft && !give_name(file)))
        return cannot_write(file, error);
    new_file_discard(file);
    return true;
}

void new_file_discard(struct new_file *file)
{
    if (file->stream && file->stream != stdout)
        fclose(file->stream);
    if (file->draft) {
        close(file->descriptor);
        unlink(unfinished_path);
        guard(NULL);
    }
    free(file->folder);
    free(file->name);
    free(file->draft_name);
    free(file->path);
    free(file->draft);
    *file = (struct new_file){0};
}
