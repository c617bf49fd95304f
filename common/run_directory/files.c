// Safe file operations in a run directory. files.h states what they guarantee.
#include "common/run_directory/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/compare.h"
#include "common/files.h"

enum { FILE_MODE = 0644, FOLDER_MODE = 0755, LARGEST_FILE = 1 << 30, FIRST_POLL_MS = 5, SLOWEST_POLL_MS = 100 };

// ---- Paths

// A path that does not fit becomes one that names nothing, so that it cannot stand for another file.
static void add_name(struct run_path *path, const char *format, va_list arguments)
{
    size_t length = strlen(path->text);
    size_t room = sizeof path->text - length - 1;
    path->text[length] = '/';
    if (!length || (size_t)vsnprintf(path->text + length + 1, room, format, arguments) >= room)
        *path = (struct run_path){0};
}

struct run_path run_path(const char *directory, const char *format, ...)
{
    struct run_path path = {0};
    if (strlen(directory) < sizeof path.text - 1)
        path.directory_length = stpcpy(path.text, directory) - path.text;
    va_list arguments;
    va_start(arguments, format);
    add_name(&path, format, arguments);
    va_end(arguments);
    return path;
}

struct run_path run_path_in(struct run_path folder, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_name(&folder, format, arguments);
    va_end(arguments);
    return folder;
}

// A hidden name beside the path, which no other process on any host has.
static struct run_path draft_of(struct run_path path)
{
    uint64_t random = epoch_ns() ^ (uint64_t)getpid() << 40;
    if (getrandom(&random, sizeof random, GRND_NONBLOCK) < 0)
        errno = 0; // before the kernel has any entropy, the time and the pid will do
    char *slash = strrchr(path.text, '/');
    if (slash)
        *slash = '\0';
    return run_path_in(path, ".draft-%016lx", random);
}

// ---- Reaching a folder safely

// Closes a descriptor, keeps errno, and passes `result` on.
static int closing(int descriptor, int result)
{
    int error = errno;
    if (descriptor >= 0)
        close(descriptor);
    errno = error;
    return result;
}

// Some file systems show every file under one owner (CIFS, FAT, NFS for a squashed root). There a folder is ours if it
// has the owner that our own files get.
static bool is_our_folder(int folder)
{
    struct stat status, probe_status;
    if (fstat(folder, &status) != 0)
        return false;
    if (status.st_uid == geteuid())
        return true;
    struct run_path probe = draft_of(run_path(".", "probe"));
    int file = openat(folder, probe.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
    bool is_ours = file >= 0 && fstat(file, &probe_status) == 0 && probe_status.st_uid == status.st_uid;
    if (file >= 0) {
        close(file);
        unlinkat(folder, probe.text, 0);
    }
    errno = EPERM;
    return is_ours;
}

// Asks the server whether a folder has changed, which drops the client's memory of names that were missing in it.
static void revalidate(int base, const char *folder)
{
    struct statx status;
    statx(base, folder, AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_MTIME, &status);
}

static int open_in(int folder, const char *name, int flags)
{
    int descriptor = openat(folder, name, flags | O_NOFOLLOW | O_CLOEXEC, FILE_MODE);
    if (descriptor >= 0 || errno != ENOENT || folder == AT_FDCWD)
        return descriptor;
    revalidate(folder, "");
    return openat(folder, name, flags | O_NOFOLLOW | O_CLOEXEC, FILE_MODE);
}

static int open_our_folder(int parent, const char *name)
{
    int folder = open_in(parent, name, O_PATH | O_DIRECTORY);
    return folder < 0 || is_our_folder(folder) ? folder : closing(folder, -1);
}

// Opens the folder that holds the path. *name is the last part, and points into the path, which is cut up.
static int open_parent(struct run_path *path, const char **name)
{
    *name = "";
    if (!path->directory_length) {
        errno = ENAMETOOLONG;
        return -1;
    }
    path->text[path->directory_length] = '\0';
    int folder = open_our_folder(AT_FDCWD, path->text);
    char *rest = path->text + path->directory_length + 1;
    while (folder >= 0 && strchr(rest, '/'))
        folder = closing(folder, open_our_folder(folder, strsep(&rest, "/")));
    *name = rest;
    return folder;
}

static bool make_with_parents(char *folder)
{
    if (mkdir(folder, FOLDER_MODE) == 0 || errno == EEXIST)
        return true;
    char *slash = strrchr(folder, '/');
    if (errno != ENOENT || !slash || slash == folder)
        return false;
    *slash = '\0';
    bool has_parent = make_with_parents(folder);
    *slash = '/';
    return has_parent && (mkdir(folder, FOLDER_MODE) == 0 || errno == EEXIST);
}

bool run_directory_make(const char *directory)
{
    char *copy = xstrdup(directory);
    bool is_there = make_with_parents(copy);
    free(copy);
    return is_there;
}

bool run_directory_is_ours(const char *directory)
{
    int folder = open_our_folder(AT_FDCWD, directory);
    return closing(folder, folder >= 0);
}

bool is_foreign_link(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISLNK(status.st_mode) && status.st_uid != geteuid() && status.st_uid != 0;
}

// ---- Files

int run_file_open(struct run_path path, int flags)
{
    const char *name = NULL;
    int folder = open_parent(&path, &name);
    return folder < 0 ? -1 : closing(folder, open_in(folder, name, flags));
}

int run_file_open_private(struct run_path path, int flags)
{
    const char *name = NULL;
    int folder = open_parent(&path, &name);
    return folder < 0 ? -1 : closing(folder, openat(folder, name, flags | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR));
}

// Closes the file, which may be the result of a failed open.
static bool write_and_close(int file, const char *bytes, size_t size)
{
    for (ssize_t count = 0; file >= 0 && size; bytes += count, size -= count)
        if ((count = write(file, bytes, size)) <= 0)
            return closing(file, false);
    return file >= 0 && close(file) == 0;
}

static bool remove_entry(struct run_path path, int flags)
{
    const char *name = NULL;
    int folder = open_parent(&path, &name);
    return folder >= 0 && closing(folder, unlinkat(folder, name, flags) == 0);
}

// Takes back what a failed operation left, and returns false with that operation's errno.
static bool undo(struct run_path path)
{
    int error = errno;
    run_folder_destroy(path);
    errno = error;
    return false;
}

static bool create(struct run_path path, const void *bytes, size_t size)
{
    int file = run_file_open(path, O_WRONLY | O_CREAT | O_EXCL);
    return file >= 0 && (write_and_close(file, bytes, size) || undo(path));
}

bool run_file_create(struct run_path path, const char *text)
{
    return create(path, text, strlen(text));
}

bool run_file_replace(struct run_path path, const void *bytes, size_t size)
{
    struct run_path draft = draft_of(path);
    return create(draft, bytes, size) && (run_file_rename(draft, path) || undo(draft));
}

bool run_file_append(struct run_path path, const char *text)
{
    return write_and_close(run_file_open(path, O_WRONLY | O_CREAT | O_APPEND), text, strlen(text));
}

bool run_file_rename(struct run_path from, struct run_path to)
{
    const char *old_name = NULL, *new_name = NULL;
    int old_folder = open_parent(&from, &old_name);
    int new_folder = old_folder < 0 ? -1 : open_parent(&to, &new_name);
    bool is_renamed = new_folder >= 0 && renameat(old_folder, old_name, new_folder, new_name) == 0;
    return closing(old_folder, closing(new_folder, is_renamed));
}

bool run_file_remove(struct run_path path)
{
    return remove_entry(path, 0);
}

// Returns whether the lookup that has just failed is worth another try.
static bool revalidate_parent(struct run_path path)
{
    char *slash = strrchr(path.text, '/');
    if (errno != ENOENT || !slash)
        return false;
    *slash = '\0';
    revalidate(AT_FDCWD, path.text);
    return true;
}

char *run_file_read(struct run_path path, size_t *size)
{
    char *bytes = read_file(path.text, LARGEST_FILE, size);
    return !bytes && revalidate_parent(path) ? read_file(path.text, LARGEST_FILE, size) : bytes;
}

static bool look_up(struct run_path path, struct statx *status)
{
    int flags = AT_SYMLINK_NOFOLLOW | AT_STATX_FORCE_SYNC;
    return statx(AT_FDCWD, path.text, flags, STATX_SIZE, status) == 0 ||
           (revalidate_parent(path) && statx(AT_FDCWD, path.text, flags, STATX_SIZE, status) == 0);
}

bool run_file_exists(struct run_path path)
{
    return look_up(path, &(struct statx){0});
}

uint64_t run_file_size(struct run_path path)
{
    struct statx status;
    return look_up(path, &status) ? status.stx_size : 0;
}

bool run_file_await(struct run_path path, uint64_t limit_ms)
{
    uint64_t deadline = monotonic_ms() + limit_ms;
    for (uint64_t pause = FIRST_POLL_MS; !run_file_exists(path); pause = min_u64(2 * pause, SLOWEST_POLL_MS)) {
        if (monotonic_ms() >= deadline)
            return false;
        sleep_ms(pause);
    }
    return true;
}

// ---- Folders

static bool make_folder(struct run_path path, mode_t mode)
{
    const char *name = NULL;
    int folder = open_parent(&path, &name);
    return folder >= 0 && closing(folder, mkdirat(folder, name, mode) == 0);
}

bool run_folder_make(struct run_path path)
{
    return make_folder(path, FOLDER_MODE);
}

bool run_folder_make_private(struct run_path parent, struct run_path *folder)
{
    *folder = draft_of(run_path_in(parent, "private"));
    return make_folder(*folder, S_IRWXU);
}

bool run_folder_publish(struct run_path path, const char *file_name, const char *text)
{
    if (run_file_exists(path)) {
        errno = EEXIST;
        return false;
    }
    struct run_path draft = draft_of(path);
    if (!run_folder_make(draft))
        return false;
    if (run_file_create(run_path_in(draft, "%s", file_name), text) && run_file_rename(draft, path))
        return true;
    if (errno == ENOTEMPTY)
        errno = EEXIST;
    return undo(draft);
}

bool run_folder_remove(struct run_path path)
{
    return remove_entry(path, AT_REMOVEDIR);
}

static int is_real_entry(const struct dirent *entry)
{
    return !equal(entry->d_name, ".") && !equal(entry->d_name, "..");
}

static int is_visible_entry(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static name_list list_entries(struct run_path path, int (*is_wanted)(const struct dirent *))
{
    name_list names = {0};
    struct dirent **entries = NULL;
    int count = scandir(path.text, &entries, is_wanted, versionsort);
    if (count < 0 && revalidate_parent(path))
        count = scandir(path.text, &entries, is_wanted, versionsort);
    for (int i = 0; i < count; i++) {
        *VECTOR_PUSH(&names) = xstrdup(entries[i]->d_name);
        free(entries[i]);
    }
    free((void *)entries);
    return names;
}

void run_folder_destroy(struct run_path path)
{
    if (run_file_remove(path) || errno != EISDIR)
        return;
    name_list names = list_entries(path, is_real_entry);
    for (size_t i = 0; i < names.count; i++)
        run_folder_destroy(run_path_in(path, "%s", names.items[i]));
    name_list_free(&names);
    run_folder_remove(path);
}

name_list run_folder_list(struct run_path path)
{
    return list_entries(path, is_visible_entry);
}

void name_list_free(name_list *names)
{
    for (size_t i = 0; i < names->count; i++)
        free(names->items[i]);
    free((void *)names->items);
    *names = (name_list){0};
}
