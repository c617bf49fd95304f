// The only code that creates, replaces or removes anything in a run directory. The other files of this folder are the
// names and the protocols that are built on it.
//
// Safety: a write goes from the run directory down one folder at a time, follows no symbolic link, and fails with EPERM
// at a folder that belongs to another user. Whatever the umask, nothing that is made can be written by anyone else.
//
// Network file systems: a file is closed, which flushes it, before it gets its name. A lookup that fails is tried again
// after its folder has been revalidated, since an NFS client remembers a missing name for up to a minute.
//
// Unless it says otherwise, a function returns false (or -1, or NULL) on failure and sets errno. Any thread may call
// them; in the runtime, from hook and host context.
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "common/base.h"

// A name in a run directory. It is a value, so nothing needs freeing.
struct run_path {
    size_t directory_length; // of the part of `text` that names the run directory
    char text[PATH_MAX];
};

// `format` gives the name relative to the directory, such as "records/failing/%ld".
struct run_path run_path(const char *directory, const char *format, ...) PRINTF_LIKE(2);
struct run_path run_path_in(struct run_path folder, const char *format, ...) PRINTF_LIKE(2);

// Makes the run directory itself, and any folders above it. Succeeds if anything has that name already.
bool run_directory_make(const char *directory);
// Whether it is a real folder of this user's.
bool run_directory_is_ours(const char *directory);

// A user's own link to a scratch file system is fine to follow. Another user's could lead to any file of ours.
bool is_foreign_link(const char *path);

// ---- Files

// Like open(). It adds O_NOFOLLOW and O_CLOEXEC.
int run_file_open(struct run_path path, int flags);
// The same, but a file that it creates can be read only by this user.
int run_file_open_private(struct run_path path, int flags);
// Of all who try, on any host, exactly one succeeds; the others get EEXIST.
bool run_file_create(struct run_path path, const char *text);
// Readers see the old contents or the new, never a part.
bool run_file_replace(struct run_path path, const void *bytes, size_t size);
// Makes the file if need be. Appends are atomic only among the processes of one host.
bool run_file_append(struct run_path path, const char *text);
// Replaces any file at `to`.
bool run_file_rename(struct run_path from, struct run_path to);
bool run_file_remove(struct run_path path);

// The contents with a NUL after them, which the caller frees. `size` may be NULL.
char *run_file_read(struct run_path path, size_t *size);
// These two take no descriptor, so a thread of the runtime can poll with them while the guest opens files. The size is
// the server's, and 0 if there is no such file.
bool run_file_exists(struct run_path path);
uint64_t run_file_size(struct run_path path);
// Polls until the file exists, or until the time is up.
bool run_file_await(struct run_path path, uint64_t limit_ms);

// ---- Folders

// Fails with EEXIST if it is there already.
bool run_folder_make(struct run_path path);
// Makes a hidden folder in `parent` that only this user can read.
bool run_folder_make_private(struct run_path parent, struct run_path *folder);
// Makes a folder that appears with one file already in it, so that whoever sees the folder can read the file at once.
// Of all who try, on any host, exactly one succeeds; the others get EEXIST.
bool run_folder_publish(struct run_path path, const char *file_name, const char *text);
// Fails with ENOTEMPTY unless it is empty.
bool run_folder_remove(struct run_path path);
// Removes it with all that it holds.
void run_folder_destroy(struct run_path path);

typedef VECTOR(char *) name_list;

// The names in it that do not start with a dot, sorted; none if it cannot be read. name_list_free() frees them.
name_list run_folder_list(struct run_path path);
void name_list_free(name_list *names);
