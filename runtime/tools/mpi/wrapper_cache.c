// The user's cache of wrappers. See wrapper_cache.h.
//
// A file's name is a hash of the library's file and of this installation, so an entry is never stale. It appears by
// rename. One process on each host builds it while the others wait for a lock, and no host waits for another, since a
// shared file system may have no locks, or remember that the file was missing.
#include "runtime/tools/mpi/wrapper_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/compare.h"
#include "common/containers/map.h"
#include "common/files.h"
#include "common/host.h"
#include "runtime/core/outside_command.h"
#include "runtime/core/process.h"
#include "runtime/findings/output.h"

#define BUILDER_NAME "build-wrappers"

// Code is loaded from it, so nobody else may be able to write there. Takes `folder`.
static char *make_private(char *folder)
{
    struct stat status;
    mkdir(folder, 0700);
    if (lstat(folder, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
        !(status.st_mode & (S_IWGRP | S_IWOTH)) && access(folder, W_OK) == 0)
        return folder;
    free(folder);
    return NULL;
}

static const char *absolute_variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value == '/' ? value : NULL;
}

// Compute nodes often have no home folder, or a read-only one.
static char *find_folder(void)
{
    const char *caches = absolute_variable("XDG_CACHE_HOME"), *home = absolute_variable("HOME");
    const char *temporary = absolute_variable("TMPDIR");
    char *folder = NULL, *parent = caches ? xstrdup(caches) : home ? path_in(home, ".cache") : NULL;
    if (parent) {
        mkdir(parent, 0700);
        folder = make_private(path_in(parent, "mpigrind-wrappers"));
        free(parent);
    }
    return folder ? folder
                  : make_private(xasprintf("%s/mpigrind-wrappers-%u", temporary ? temporary : "/tmp", geteuid()));
}

static uint64_t hash_file(uint64_t hash, const char *path)
{
    struct stat status = {0};
    stat(path, &status);
    const uint64_t facts[] = {hash, hash_bytes(path, strlen(path)), status.st_size, ns_of_timespec(status.st_mtim)};
    return hash_bytes(facts, sizeof facts);
}

static uint64_t entry_key(const char *library)
{
    uint64_t key = hash_file(hash_file(0, library), process.runtime);
    char *pattern = path_in(process.parts_folder, "source/mpi-wrappers/*");
    glob_t sources;
    if (glob(pattern, GLOB_NOESCAPE, NULL, &sources) == 0) {
        for (size_t i = 0; i < sources.gl_pathc; i++)
            key = hash_file(key, sources.gl_pathv[i]);
        globfree(&sources);
    }
    free(pattern);
    return key;
}

static void build(const char *library, const char *path, int log)
{
    char *builder = path_in(process.parts_folder, "source/mpi-wrappers/" BUILDER_NAME);
    const char *command[] = {builder, "--for-library", library, "--output", path, NULL};
    int error = ftruncate(log, 0) == 0 ? outside_command_run(command, log) : errno;
    if (error)
        dprintf(log, "%s cannot be run: %s\n", builder, strerror(error));
    else if (access(path, F_OK) == 0 && !process.options.quiet)
        log_line("Built wrappers for %s, and kept them as %s\n", library, path);
    free(builder);
}

static char *describe_failure(const char *log_path)
{
    char *text = read_file(log_path, 1 << 12, NULL);
    const char *line = !text || !*text ? "no reason was given" : text;
    line += has_prefix(line, BUILDER_NAME ": ") ? strlen(BUILDER_NAME ": ") : 0;
    size_t length = strcspn(line, "\n");
    char *problem = line[length] && line[length + 1] ? xasprintf("%.*s; see %s", (int)length, line, log_path)
                                                     : xasprintf("%.*s", (int)length, line);
    free(text);
    return problem;
}

// The builder's log is also the lock. A process that had to wait for it does not repeat a build that has just failed.
static char *build_once(const char *library, const char *path)
{
    char *log_path = xasprintf("%s.%s.log", path, host_name().text), *problem = NULL;
    int log = open(log_path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (log < 0) {
        problem = xasprintf("%s cannot be written: %s", log_path, strerror(errno));
        free(log_path);
        return problem;
    }
    bool has_waited = flock(log, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    while (has_waited && flock(log, LOCK_EX) != 0 && errno == EINTR)
        continue;
    if (access(path, F_OK) != 0 && (!has_waited || lseek(log, 0, SEEK_END) == 0))
        build(library, path, log);
    if (access(path, F_OK) == 0)
        unlink(log_path);
    else
        problem = describe_failure(log_path);
    close(log);
    free(log_path);
    return problem;
}

char *wrapper_cache_get(const char *library, char **problem)
{
    char *folder = find_folder();
    if (!folder) {
        *problem = xstrdup("there is no private folder to keep them in; set XDG_CACHE_HOME to one");
        return NULL;
    }
    char *path = xasprintf("%s/wrappers-%016" PRIx64 ".so", folder, entry_key(library));
    free(folder);
    *problem = access(path, F_OK) == 0 ? NULL : build_once(library, path);
    if (!*problem)
        return path;
    free(path);
    return NULL;
}
