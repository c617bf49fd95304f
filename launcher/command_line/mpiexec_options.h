// The options of mpiexec and srun that mpigrind knows well enough to pass through.
#pragma once

#include "common/base.h"

enum mpiexec_meaning {
    MEANS_NOTHING_SPECIAL,
    MEANS_RANK_COUNT,
    MEANS_HOSTS,
    MEANS_DIRECTORY,
    MEANS_OVERSUBSCRIBE,
    MEANS_NO_OVERSUBSCRIBE,
    MEANS_ALLOW_ROOT,
    MEANS_PROGRAM_FILE,
    MEANS_VARIABLE,
};

struct mpiexec_option {
    const char *names; // between spaces, and without dashes: mpiexec takes one or two
    int value_count;
    enum mpiexec_meaning meaning;
};

// The row for a word such as "-np", "--map-by" or "--map-by=core", or NULL.
const struct mpiexec_option *mpiexec_option_find(const char *word, bool for_srun);

// How many values it has here: Hydra takes both -genv NAME VALUE and -genv NAME=VALUE. `first_value` may be NULL.
int mpiexec_option_value_count(const struct mpiexec_option *option, const char *first_value);

// Whether a program's name is that of a launcher with these options, such as mpirun, mpiexec.mpich or srun.
bool is_mpiexec_or_srun_name(const char *program);
bool is_srun_name(const char *program);
