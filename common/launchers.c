// The names of launchers and remote starters.
#include "common/launchers.h"

#include <stdlib.h>

#include "common/compare.h"
#include "common/files.h"

static bool is_among(const char *path, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (equal(base_name(path), names[i]))
            return true;
    return false;
}

bool is_launcher_name(const char *word)
{
    static const char *const names[] = {
        "mpiexec",        "mpirun",          "orterun",      "prterun",       "mpiexec.openmpi",
        "mpirun.openmpi", "mpiexec.mpich",   "mpirun.mpich", "mpiexec.hydra", "mpirun_rsh",
        "oshrun",         "mpiexec.gforker", "srun",         "aprun",         "jsrun",
    };
    return is_among(word, names, COUNT_OF(names));
}

bool text_names_launcher(const char *text)
{
    bool is_named = false;
    char *copy = xstrdup(text);
    for (char *rest = copy, *word; (word = strsep(&rest, " \t\n;&|=(){}`'\""));)
        is_named |= is_launcher_name(word);
    free(copy);
    return is_named;
}

bool is_launcher(const char *path, const char *first_argument)
{
    char *real = realpath(path, NULL);
    bool is_flux_run = equal(base_name(path), "flux") && first_argument && equal(first_argument, "run");
    bool is_one = is_flux_run || is_launcher_name(path) || (real && is_launcher_name(real));
    free(real);
    return is_one;
}

bool is_remote_starter(const char *path)
{
    static const char *const names[] = {"ssh",         "rsh",    "pdsh", "docker", "podman", "kubectl",
                                        "systemd-run", "sbatch", "qsub", "bsub",   "flux"};
    return is_among(path, names, COUNT_OF(names));
}
