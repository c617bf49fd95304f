// Finds the MPI that a program uses, and the mpiexec that belongs to it.
#pragma once

#include "launcher/command_line/command_line.h"

enum mpi_family { MPI_UNKNOWN, MPI_OPEN_MPI, MPI_MPICH };

struct mpi_file {
    const char *path; // NULL if there is none
    enum mpi_family family;
};

const char *mpi_family_name(enum mpi_family family);

// The MPI library that the part's program links, or else one that is named in its arguments, as after `env` or a
// wrapper script.
struct mpi_file mpi_library_of(const struct job_part *part);

// The mpiexec for that library; or the one on PATH, if the library is not known.
struct mpi_file mpiexec_for(struct mpi_file library);

// The launcher that the user named.
struct mpi_file mpiexec_named(const char *name);
