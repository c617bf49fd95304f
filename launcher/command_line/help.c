// The text of --help and --version.
#include "launcher/command_line/help.h"

#include <stdlib.h>

#include "launcher/support/words.h"

static const char usage[] =
    "Finds memory errors in an unmodified MPI program and profiles it, with all ranks merged into one result.\n"
    "\n"
    "Usage:\n"
    "  mpigrind [options] -np N [mpiexec options] program [args] [: -np N program [args]]...\n"
    "  mpiexec -np N mpigrind [options] program [args]\n"
    "  srun mpigrind [options] program [args]\n"
    "  mpigrind [options] program [args]\n"
    "  mpigrind COMMAND [args]\n"
    "\n"
    "Commands, each with its own --help:\n"
    "  report RUN                      findings and profile, as text, JSON or HTML\n"
    "  merge DIR_OR_FILES -o FILE.h5   merge an interrupted run\n"
    "  export RUN --format=F -o FILE   write other tools' formats\n"
    "  diff RUN_A RUN_B                changes in cost, and new findings\n"
    "  status DIR                      what each rank of a live job is doing\n"
    "  control DIR COMMAND             dump, zero, leak-check or backtrace a live job\n"
    "  gdb DIR --rank=R                GDB on one rank of a live job\n"
    "  doctor [program]                check the installation, the MPI and a program\n";

static const char ending[] =
    "\n"
    "Options also come from ~/.valgrindrc, VALGRIND_OPTS, ./.valgrindrc, ~/.mpigrindrc, MPIGRIND_OPTS and\n"
    "./.mpigrindrc, in that order. -- ends them. Valgrind's options that change nothing here are accepted.\n"
    "\n"
    "Exit status: the job's own if that is not 0; else --error-exitcode if there is an error finding; else 0.\n"
    "124 is a deadlock, 125 a failure of mpigrind, 126 a program that cannot run, and 127 one that is not found.\n";

void help_answer(const char *word)
{
    if (equal(word, "--version")) {
        puts("mpigrind " MPIGRIND_VERSION);
    } else if (equal(word, "--help") || equal(word, "-h")) {
        fputs(usage, stdout);
        options_print_help(stdout);
        fputs(ending, stdout);
    } else {
        return;
    }
    exit(fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_OWN_FAILURE);
}
