// Works out what an exec of a file would run, or how it would fail.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arch_types.h"
#include "runtime/core/loader.h"

// The kernel's own limits.
enum { FIRST_LINE_SIZE = 256, MOST_INTERPRETERS = 5 };

union file_start {
    char line[FIRST_LINE_SIZE];
    Elf64_Ehdr header;
};

static int check_executable(const char *path, struct stat *status)
{
    if (stat(path, status) || euidaccess(path, X_OK))
        return errno;
    return S_ISREG(status->st_mode) ? 0 : EACCES;
}

static int check_interpreter(int descriptor, const Elf64_Ehdr *header)
{
    for (unsigned i = 0; i < header->e_phnum; i++) {
        Elf64_Phdr segment;
        char path[PATH_MAX] = "";
        struct stat status;
        if (pread(descriptor, &segment, sizeof segment, (off_t)(header->e_phoff + i * sizeof segment)) !=
            sizeof segment)
            return ENOEXEC;
        if (segment.p_type != PT_INTERP)
            continue;
        if (pread(descriptor, path, min_u64(segment.p_filesz, sizeof path - 1), (off_t)segment.p_offset) <= 0)
            return ENOEXEC;
        return check_executable(path, &status);
    }
    return 0;
}

static void put_first(string_list *list, const char *word)
{
    (void)VECTOR_PUSH(list);
    memmove((void *)(list->items + 1), (const void *)list->items, (list->count - 1) * sizeof(char *));
    list->items[0] = xstrdup(word);
}

// "#!INTERPRETER [ONE ARGUMENT]"
static int follow_script(char *line, struct program_file *file)
{
    char *end = line + strcspn(line, "\n");
    while (end[-1] == ' ' || end[-1] == '\t')
        end--;
    *end = '\0';
    char *interpreter = line + 2 + strspn(line + 2, " \t");
    char *gap = interpreter + strcspn(interpreter, " \t");
    char *argument = gap + strspn(gap, " \t");
    if (gap == interpreter)
        return ENOEXEC;
    if (!file->arguments.count)
        put_first(&file->arguments, file->path);
    if (*argument)
        put_first(&file->arguments, argument);
    *gap = '\0';
    put_first(&file->arguments, interpreter);
    free(file->path);
    file->path = xstrdup(interpreter);
    return EAGAIN;
}

static bool gains_privileges(const struct stat *status)
{
    return (status->st_mode & S_ISUID && status->st_uid != geteuid()) ||
           (status->st_mode & S_ISGID && status->st_gid != getegid());
}

// EAGAIN means that file->path is now an interpreter, to be looked at in turn.
static int examine(struct program_file *file)
{
    struct stat status;
    union file_start start = {{0}};
    int error = check_executable(file->path, &status);
    if (error)
        return error;
    int descriptor = open(file->path, O_RDONLY | O_CLOEXEC);
    file->is_foreign = descriptor < 0 || read(descriptor, &start, sizeof start - 1) < 0;
    const Elf64_Ehdr *header = &start.header;
    if (!strncmp(start.line, "#!", 2))
        error = follow_script(start.line, file);
    else if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        error = file->is_foreign ? 0 : ENOEXEC;
    else if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != ARCH_ELF_MACHINE ||
             gains_privileges(&status))
        file->is_foreign = true;
    else if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
        error = ENOEXEC;
    else
        error = check_interpreter(descriptor, header);
    if (descriptor >= 0)
        close(descriptor);
    return error;
}

int program_file_open(const char *path, struct program_file *file)
{
    *file = (struct program_file){.path = xstrdup(path)};
    int error = EAGAIN;
    for (unsigned depth = 0; error == EAGAIN; depth++)
        error = depth > MOST_INTERPRETERS ? ELOOP : examine(file);
    return error;
}

void program_file_free(struct program_file *file)
{
    for (size_t i = 0; i < file->arguments.count; i++)
        free((void *)file->arguments.items[i]);
    free((void *)file->arguments.items);
    free(file->path);
}
