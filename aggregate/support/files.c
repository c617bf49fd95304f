// Source files and atomic output.
#include "aggregate/support/files.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "aggregate/support/text.h"

enum { MAX_SOURCE_SIZE = 64 << 20 };

bool source_file_read(struct source_file *source, const char *path)
{
    size_t size = 0;
    struct stat status;
    *source = (struct source_file){0};
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        !(source->text = read_file(path, MAX_SOURCE_SIZE, &size)))
        return false;
    source->modified_ns = status.st_mtim.tv_sec * 1000000000ULL + status.st_mtim.tv_nsec;
    char *rest = source->text + (after_prefix(source->text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    while (rest && *rest) {
        char *line = strsep(&rest, "\n");
        if (ends_with(line, "\r"))
            line[strlen(line) - 1] = '\0';
        *VECTOR_PUSH(&source->lines) = line;
    }
    return true;
}

void source_file_free(struct source_file *source)
{
    free(source->text);
    free(source->lines.items);
    *source = (struct source_file){0};
}

bool is_system_source(const char *path)
{
    return after_prefix(path, "/usr/include/") || after_prefix(path, "/usr/lib/") || strstr(path, "/include/c++/");
}

static const int fatal_signals[] = {SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
static bool is_caught[COUNT_OF(fatal_signals)];
static const char *volatile unfinished_path;

static void remove_unfinished(int number)
{
    unlink(unfinished_path);
    signal(number, SIG_DFL);
    raise(number);
}

// Signals that the caller handles or ignores are left alone.
static void guard(const char *path)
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
}

static bool cannot_write(struct new_file *file, char **error)
{
    fail(error, "cannot write %s: %s", file->path, strerror(errno));
    new_file_discard(file);
    return false;
}

static bool is_special(const char *path)
{
    struct stat status;
    return after_prefix(path, "/dev/std") || after_prefix(path, "/dev/fd/") ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

bool new_file_reserve(struct new_file *file, const char *path, char **error)
{
    if (is_special(path))
        return fail(error, "cannot write %s: it is not a regular file", path);
    // Renaming would replace a symbolic link, not the file that it names.
    char *resolved = realpath(path, NULL);
    *file = (struct new_file){.path = resolved ? resolved : xstrdup(path)};
    const char *name = base_name(file->path);
    char *temporary = xasprintf("%.*s.%.200s.XXXXXX", (int)(name - file->path), file->path, name);
    int descriptor = mkstemp(temporary);
    if (descriptor < 0) {
        free(temporary);
        return cannot_write(file, error);
    }
    file->temporary_path = temporary;
    guard(temporary);
    mode_t mask = umask(0);
    umask(mask);
    fchmod(descriptor, 0666 & ~mask);
    close(descriptor);
    return true;
}

bool new_file_open(struct new_file *file, const char *path, char **error)
{
    if (!path || equal(path, "-")) {
        *file = (struct new_file){.path = xstrdup("the output"), .stream = stdout};
        return true;
    }
    if (is_special(path))
        *file = (struct new_file){.path = xstrdup(path)};
    else if (!new_file_reserve(file, path, error))
        return false;
    file->stream = fopen(file->temporary_path ? file->temporary_path : path, "we");
    return file->stream || cannot_write(file, error);
}

bool new_file_commit(struct new_file *file, char **error)
{
    if (file->stream && (fflush(file->stream) != 0 || ferror(file->stream)))
        return cannot_write(file, error);
    if (file->temporary_path && rename(file->temporary_path, file->path) != 0)
        return cannot_write(file, error);
    new_file_discard(file);
    return true;
}

void new_file_discard(struct new_file *file)
{
    if (file->stream && file->stream != stdout)
        fclose(file->stream);
    if (file->temporary_path) {
        unlink(file->temporary_path);
        guard(NULL);
    }
    free(file->path);
    free(file->temporary_path);
    *file = (struct new_file){0};
}
