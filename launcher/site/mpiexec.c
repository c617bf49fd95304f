// Matches programs, MPI libraries and launchers by their file names.
#include "launcher/site/mpiexec.h"

#include <fnmatch.h>
#include <limits.h>

#include "launcher/site/program.h"
#include "launcher/support/files.h"

struct family_name {
    const char *name;
    enum mpi_family family;
};

// The first pattern that matches counts. Intel MPI, MVAPICH and Cray's MPI share MPICH's ABI, and Cray names its
// library for the compiler. Any implementation may have the standard ABI.
static const struct family_name libraries[] = {
    {"libmpi_abi.so*", MPI_UNKNOWN},
    {"libmpich.so*", MPI_MPICH},
    {"libmpi.so.12*", MPI_MPICH},
    {"libmpi_@(cray|gnu|intel|nvidia|aocc|amd|pgi)?(_*).so*", MPI_MPICH},
    {"libmpich_@(cray|gnu|intel|pgi)?(_*).so*", MPI_MPICH},
    {"libmpi.so.40*", MPI_OPEN_MPI},
    {"libmpi.so*", MPI_UNKNOWN},
};

// Debian installs the MPIs side by side, and the plain name may belong to either.
static const struct family_name launchers[] = {
    {"mpiexec.openmpi", MPI_OPEN_MPI}, {"mpiexec.mpich", MPI_MPICH}, {"mpiexec", MPI_UNKNOWN},
    {"mpirun", MPI_UNKNOWN},           {"mpiexec.hydra", MPI_MPICH},
};

const char *mpi_family_name(enum mpi_family family)
{
    return family == MPI_OPEN_MPI ? "Open MPI" : family == MPI_MPICH ? "MPICH" : "an unknown MPI";
}

// The line of the loader's list for a library: "libmpi.so.40 => /usr/lib/libmpi.so.40 (0x7f00)", or "=> not found".
static const char *find_line(const char *list, const char *pattern)
{
    for (const char *line = list; (line = strchr(line, '\t'));) {
        char name[NAME_MAX + 1];
        line++;
        snprintf(name, sizeof name, "%.*s", (int)strcspn(line, " \n"), line);
        if (fnmatch(pattern, name, FNM_EXTMATCH) == 0)
            return text_of("%.*s", (int)strcspn(line, "\n"), line);
    }
    return NULL;
}

static struct mpi_file library_of_program(const char *name, const char *directory)
{
    struct program program = program_find(name, directory);
    const char *list = program.problem ? "" : program_libraries(&program);
    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        const char *line = find_line(list, libraries[i].name);
        if (!line)
            continue;
        const char *path = strchr(line, '/'), *end = strstr(line, " (0x");
        return (struct mpi_file){path && end ? text_of("%.*s", (int)(end - path), path) : NULL, libraries[i].family};
    }
    return (struct mpi_file){0};
}

struct mpi_file mpi_library_of(const struct job_part *part)
{
    enum { WORDS_TRIED = 8 };
    struct mpi_file library = {0};
    for (size_t i = 0; i < min_u64(part->command.count, WORDS_TRIED) && !library.path && !library.family; i++)
        library = library_of_program(part->command.items[i], part->directory);
    return library;
}

static enum mpi_family family_of_launcher(const char *path)
{
    const char *real = path_real(path), *name = base_name(real), *folder = path_folder(real);
    if (equal(name, "orterun") || equal(name, "prte") || equal(name, "prterun"))
        return MPI_OPEN_MPI;
    if (equal(name, "mpiexec.hydra"))
        return MPI_MPICH;
    if (!equal(name, "mpiexec") && !equal(name, "mpirun"))
        return MPI_UNKNOWN;
    if (file_exists(text_of("%s/ompi_info", folder)))
        return MPI_OPEN_MPI;
    return file_exists(text_of("%s/mpiexec.hydra", folder)) ? MPI_MPICH : MPI_UNKNOWN;
}

// Looks in `folder`, or on PATH if that is NULL.
static struct mpi_file find_launcher(const char *folder, enum mpi_family wanted)
{
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        if (launchers[i].family && launchers[i].family != wanted)
            continue;
        const char *name = launchers[i].name;
        const char *path = folder ? text_of("%s/%s", folder, name) : path_search(name, is_executable_file);
        if (!path || !is_executable_file(path))
            continue;
        enum mpi_family family = family_of_launcher(path);
        if (!family || !wanted || family == wanted)
            return (struct mpi_file){path, family};
    }
    return (struct mpi_file){0};
}

struct mpi_file mpiexec_for(struct mpi_file library)
{
    // An MPI outside the system's folders has its launcher beside it: PREFIX/lib[/release]/libmpi.so.
    const char *real = library.path ? path_real(library.path) : NULL;
    if (real && !has_prefix(real, "/usr/lib/") && !has_prefix(real, "/lib/")) {
        const char *prefix = path_folder(real);
        for (int level = 0; level < 2; level++) {
            prefix = path_folder(prefix);
            struct mpi_file launcher = find_launcher(text_of("%s/bin", prefix), library.family);
            if (launcher.path)
                return launcher;
        }
    }
    return find_launcher(NULL, library.family);
}

struct mpi_file mpiexec_named(const char *name)
{
    const char *path = strchr(name, '/') ? name : path_search(name, is_executable_file);
    return path && is_executable_file(path) ? (struct mpi_file){path, family_of_launcher(path)} : (struct mpi_file){0};
}
