// Paths, PATH searches and small files.
#include "launcher/support/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launcher/support/message.h"

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool is_regular_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool is_executable_file(const char *path)
{
    return is_regular_file(path) && access(path, X_OK) == 0;
}

const char *path_folder(const char *path)
{
    return text_keep(folder_of(path));
}

const char *path_absolute(const char *path)
{
    if (path[0] == '/')
        return path;
    char folder[PATH_MAX];
    if (!getcwd(folder, sizeof folder))
        refuse(EXIT_OWN_FAILURE, "cannot find the working directory: %s", strerror(errno));
    return text_of("%s/%s", equal(folder, "/") ? "" : folder, has_prefix(path, "./") ? path + 2 : path);
}

const char *path_real(const char *path)
{
    char real[PATH_MAX];
    return realpath(path, real) ? text_of("%s", real) : path;
}

const char *path_search(const char *name, bool (*accept)(const char *path))
{
    const char *folders = getenv("PATH");
    if (!folders)
        folders = "/bin:/usr/bin";
    do {
        int length = (int)strcspn(folders, ":");
        const char *path = length ? text_of("%.*s/%s", length, folders, name) : text_of("./%s", name);
        if (accept(path))
            return path;
        folders += length;
    } while (*folders++);
    return NULL;
}

bool has_terminal(void)
{
    int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (terminal >= 0)
        close(terminal);
    return terminal >= 0;
}

const char *file_text(const char *path, size_t *size)
{
    return text_keep(read_file(path, LONGEST_TEXT, size));
}

const char *own_command(void)
{
    return path_real("/proc/self/exe");
}

const char *own_part(const char *name)
{
    return text_of("%s/" MPIGRIND_PARTS_SUBDIR "/%s", path_folder(path_folder(own_command())), name);
}
