// Reading whole files, and taking paths apart.
#include "common/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/compare.h"

enum { SMALLEST_READ = 4096 };

char *read_descriptor(int descriptor, size_t limit, size_t *size)
{
    // The size is only a hint: files under /proc claim to be empty, and a record may be growing.
    struct stat status;
    size_t capacity = min_u64((fstat(descriptor, &status) == 0 ? status.st_size : 0) + SMALLEST_READ, limit);
    char *bytes = xmalloc(capacity + 1);
    size_t used = 0;
    for (ssize_t count; used < limit && (count = read(descriptor, bytes + used, capacity - used));) {
        if (count < 0 && errno != EINTR) {
            free(bytes);
            return NULL;
        }
        used += count > 0 ? count : 0;
        if (used == capacity)
            bytes = xrealloc(bytes, (capacity = min_u64(2 * capacity, limit)) + 1);
    }
    bytes[used] = '\0';
    if (size)
        *size = used;
    return bytes;
}

char *read_file(const char *path, size_t limit, size_t *size)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return NULL;
    struct stat status = {0};
    char *bytes = NULL;
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode))
        bytes = read_descriptor(descriptor, limit, size);
    else
        errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
    close(descriptor);
    return bytes;
}

const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *folder_of(const char *path)
{
    int length = (int)(base_name(path) - path);
    return length ? xasprintf("%.*s", length > 1 ? length - 1 : 1, path) : xstrdup(".");
}

char *path_in(const char *folder, const char *name)
{
    return xasprintf("%s%s%s", folder, has_suffix(folder, "/") ? "" : "/", name);
}

static bool is_standard_name(const char *path)
{
    return has_prefix(path, "/dev/std") || has_prefix(path, "/dev/fd/") || has_prefix(path, "/proc/");
}

bool is_stream(const char *path)
{
    struct stat status;
    return is_standard_name(path) || (!stat(path, &status) && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}
