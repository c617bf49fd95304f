// Checks the installation, the limits, the MPI and a program, a line each, and says what to change.
#include "launcher/commands/doctor.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/symbolizer/symbolizer.h"
#include "launcher/commands/arguments.h"
#include "launcher/results/results.h"
#include "launcher/site/mpiexec.h"
#include "launcher/site/program.h"
#include "launcher/site/sanitized.h"
#include "launcher/support/child.h"
#include "launcher/support/files.h"
#include "launcher/support/message.h"

enum verdict { FINE, NOTE, PROBLEM };

static int problems;

static void tell(enum verdict verdict, const char *text)
{
    static const char *const labels[] = {"ok", "note", "PROBLEM"};
    problems += verdict == PROBLEM;
    printf("%-8s %s\n", labels[verdict], text);
}

// Returns whether it found them all.
static bool check_libraries(const struct program *program)
{
    const char *list = program_libraries(program), *missing = strstr(list, " => not found");
    if (!missing)
        return true;
    const char *name = missing;
    while (name > list && name[-1] != '\t')
        name--;
    tell(PROBLEM, text_of("%s needs %.*s, which is not found: load its module, or set LD_LIBRARY_PATH", program->binary,
                          (int)(missing - name), name));
    return false;
}

static void check_installation(void)
{
    static const char *const parts[] = {"runtime", RESULTS_PROGRAM};
    bool is_whole = true;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        struct program part = program_find(own_part(parts[i]), NULL);
        if (part.problem)
            tell(PROBLEM, text_of("%s: install mpigrind again, and keep its bin/ and lib/ together", part.problem));
        is_whole &= !part.problem && check_libraries(&part);
    }
    if (is_whole)
        tell(FINE, text_of("mpigrind " MPIGRIND_VERSION " is complete in %s", path_folder(path_folder(own_command()))));

    const char *on_path = path_search("mpigrind", is_executable_file);
    if (on_path && equal(path_real(on_path), own_command()))
        tell(FINE, "it is on PATH");
    else
        tell(NOTE, text_of("%s; for `srun mpigrind` or `mpiexec mpigrind`: export PATH=\"%s:$PATH\"",
                           on_path ? text_of("PATH finds another one, %s", on_path) : "it is not on PATH",
                           path_folder(own_command())));
}

static void check_limits(void)
{
    static const struct {
        int resource;
        rlim_t enough;
        const char *advice;
    } limits[] = {
        {RLIMIT_AS, RLIM_INFINITY,
         "address space is limited, and shadow memory doubles what a rank maps: try ulimit -v unlimited"},
        {RLIMIT_DATA, RLIM_INFINITY, "data size is limited, and shadow memory counts: try ulimit -d unlimited"},
        {RLIMIT_FSIZE, RLIM_INFINITY, "file size is limited, which may cut records short: try ulimit -f unlimited"},
        {RLIMIT_NOFILE, 256, "few files may be open at once: try ulimit -n 1024"},
    };
    bool are_fine = true;
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        struct rlimit limit;
        if (getrlimit(limits[i].resource, &limit) == 0 && limit.rlim_cur < limits[i].enough) {
            tell(NOTE, limits[i].advice);
            are_fine = false;
        }
    }
    const char *overcommit = file_text("/proc/sys/vm/overcommit_memory", NULL);
    if (overcommit && overcommit[0] == '2')
        tell(NOTE, "vm.overcommit_memory is 2, so untouched shadow memory counts against the host's commit limit");
    else if (are_fine)
        tell(FINE, "no limit on memory or files is in the way");
    if (access(".", W_OK) != 0)
        tell(NOTE, "this folder cannot be written: give --out-dir");
}

static bool has_standard_abi(const char *library)
{
    return has_prefix(base_name(library), "libmpi_abi.");
}

// Wrappers serve one library, or every library of a family.
static bool has_wrappers(const char *library, enum mpi_family family)
{
    if (library && file_exists(own_part(text_of("wrappers-%s.so", base_name(path_real(library))))))
        return true;
    if (library && has_standard_abi(library))
        return file_exists(own_part("wrappers-standard.so"));
    return family && file_exists(own_part(family == MPI_OPEN_MPI ? "wrappers-openmpi.so" : "wrappers-mpich.so"));
}

static void check_wrappers(const char *library, enum mpi_family family)
{
    const char *builder = own_part("source/mpi-wrappers/build-wrappers");
    const char *question[] = {builder, "--print-mpicc", "--for-library", library, NULL};
    if (has_wrappers(library, family)) {
        tell(FINE, text_of("there are MPI wrappers for %s", mpi_family_name(family)));
        return;
    }
    const char *mpicc = library ? child_output((char *const *)question, NULL) : "";
    if (*mpicc == '/')
        tell(FINE, text_of("the first run builds MPI wrappers, with %.*s", (int)strcspn(mpicc, "\n"), mpicc));
    else if (family || library)
        tell(PROBLEM, text_of("%s needs wrappers, or its calls go unchecked: run %s with its mpicc as the argument",
                              library && has_standard_abi(library) ? library : mpi_family_name(family), builder));
}

static void check_mpi(struct mpi_file library)
{
    struct mpi_file mpiexec = mpiexec_for(library), usual = mpiexec_for((struct mpi_file){0});
    enum mpi_family family = library.family ? library.family : mpiexec.family;
    if (!mpiexec.path)
        tell(PROBLEM, text_of("there is no mpiexec%s on PATH: load that MPI's module, or give --mpiexec",
                              family ? text_of(" for %s", mpi_family_name(family)) : ""));
    else
        tell(FINE, text_of("-np starts ranks with %s, of %s", mpiexec.path, mpi_family_name(family)));
    if (library.family && usual.family && usual.family != library.family)
        tell(NOTE, text_of("%s belongs to %s, and would start the program as separate one-rank jobs: use mpigrind -np",
                           usual.path, mpi_family_name(usual.family)));

    check_wrappers(library.path, family);
    if (mpiexec.family == MPI_OPEN_MPI && geteuid() == 0 && !getenv("OMPI_ALLOW_RUN_AS_ROOT"))
        tell(NOTE, "you are root, so Open MPI needs --allow-run-as-root");
}

static void check_debug_information(const struct program *program)
{
    struct symbolizer *symbolizer = symbolizer_open(&(struct object_identity){.path = program->binary});
    struct symbol_match match;
    if (symbolizer_has_lines(symbolizer))
        tell(FINE, text_of("%s has line information", program->binary));
    else if (symbolizer_function(symbolizer, program->entry, &match))
        tell(NOTE,
             text_of("%s has no line information, so findings name only functions: compile with -g", program->binary));
    else
        tell(NOTE, text_of("%s is stripped, so most functions have no name: compile with -g and do not strip it, or "
                           "install its debug symbols",
                           program->binary));
    symbolizer_close(symbolizer);
}

// Returns the program's MPI library.
static struct mpi_file check_program(const char *name)
{
    struct program program = program_find(name, NULL);
    if (program.problem) {
        tell(PROBLEM, program.problem);
        return (struct mpi_file){0};
    }
    const char *sanitized = sanitized_problem(program.binary);
    if (sanitized)
        tell(PROBLEM, sanitized);
    else if (check_libraries(&program))
        tell(FINE, text_of("%s can be loaded", program.path));
    if (equal(program.binary, program.path))
        check_debug_information(&program);
    struct mpi_file library = mpi_library_of(&(struct job_part){.command = {&name, 1, 1}});
    if (library.path)
        tell(FINE, text_of("it uses %s, %s",
                           has_standard_abi(library.path) ? "the standard MPI ABI" : mpi_family_name(library.family),
                           library.path));
    else if (!library.family)
        tell(NOTE, "it links no MPI library, so -np takes the mpiexec on PATH; --mpiexec names another");
    return library;
}

int doctor_main(int argc, char **argv)
{
    static const char usage[] =
        "Usage: mpigrind doctor [program]\n\n"
        "Checks the installation, the limits, the MPI and the program's debug information, and says what to\n"
        "change. Exits 1 if there is a problem that would stop a run or leave MPI calls unchecked.\n";
    // Whatever follows the program's name is the program's own.
    bool has_program = arguments_parse(usage, &(struct flag){0}, REFUSE_UNKNOWN_FLAGS, argc > 1 ? 2 : 1, argv);
    check_installation();
    check_limits();
    check_mpi(has_program ? check_program(argv[0]) : (struct mpi_file){0});
    return problems > 0;
}
