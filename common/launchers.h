// Recognises the programs that start processes where mpigrind cannot follow them by fork and exec.
#pragma once

#include "common/base.h"

// Whether the program starts the ranks of a job: mpirun, mpiexec.mpich, srun, `flux run` and the like. `path` may be a
// link to one. `first_argument` may be NULL.
bool is_launcher(const char *path, const char *first_argument);
// The same by its name alone, for a word that may not be a file.
bool is_launcher_name(const char *word);
// Whether a line of shell, or the like, has such a word in it.
bool text_names_launcher(const char *text);

// Whether it hands a command to another host, a container engine or a batch system, as ssh, docker and sbatch do.
bool is_remote_starter(const char *path);
